#include "rpc/daemon/descriptors.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/error.h"

namespace ctxvc {
namespace {

constexpr size_t kLimitMin = 256;
// Reserved for the event loop, the listeners, and files that are open briefly, as in a backup.
constexpr size_t kSpare = 64;
constexpr size_t kSurplusMax = 256;
// A connection has its socket, and a duplicate of it while its peer is slow to read.
constexpr size_t kPerConnection = 2;

}  // namespace

Descriptors share_descriptors(const Config& config) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  ::getrlimit(RLIMIT_NOFILE, &files);
  const size_t limit = files.rlim_cur;
  if (limit < kLimitMin) {
    fail(ErrorCode::kFailed, "the limit on open files is {}; raise it to {} or more with ulimit -n",
         limit, kLimitMin);
  }
  const size_t store = limit / 4;
  // The proxy opens a listener if it needs one, and each of its calls has a socket to the provider.
  const bool has_proxy = !config.providers.empty();
  const size_t listeners =
      1 + (config.http.empty() && !has_proxy ? 0 : 1) + (config.rpc.empty() ? 0 : 1);
  const size_t each = (limit - store - kSpare) / listeners / (kPerConnection + (has_proxy ? 1 : 0));
  const size_t surplus = std::min(kSurplusMax, each / 8);
  return {store, std::min(config.connections_max, each - surplus), surplus};
}

}  // namespace ctxvc
