#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "engine/repository/transfer/bundle/unbundle.h"

namespace ctxvc::bundle {

class Packer;

inline constexpr Duration kTransferIdleMax = std::chrono::minutes(1);

// The bundles that are on their way out or in, between one call and the next. A handle is random,
// and good only with the names that it was given for. Thread-safe.
class Transfers {
 public:
  struct Page {
    std::string data;
    std::string next;
  };

  explicit Transfers(Repository& repository);
  ~Transfers();

  // The first page if `page` is empty. `inventory` and `erasures_only` count only then.
  Page send(std::string_view context, std::string_view inventory, bool erasures_only,
            std::string_view page);

  // Holds `part.bytes` after those of `upload`, and returns the handle for the next part.
  std::string hold(const UnbundleRequest& part, std::string_view upload);
  Outcome<Unbundled> finish(UnbundleRequest last, std::string_view upload);

  // Lets go of those that have waited `kTransferIdleMax` for their next call.
  void abandon_idle();

 private:
  class Transfer;

  std::unique_ptr<Transfer> resume(std::string_view handle, const std::string& owner);
  std::string suspend(std::unique_ptr<Transfer> transfer);

  Repository& repository_;
  std::atomic<size_t> count_ = 0;  // Those in a call too, as for the next.
  std::atomic<size_t> held_bytes_ = 0;
  Mutex mutex_;
  std::map<std::string, std::unique_ptr<Transfer>, std::less<>> waiting_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::bundle
