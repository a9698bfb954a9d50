#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "engine/repository/transfer/bundle/unbundle.h"

namespace ctxvc::bundle {

class Packer;

inline constexpr Duration kTransferIdleMax = std::chrono::minutes(1);

// Keeps the state of bundles that are being sent or received over several calls. Each call returns
// a random handle for the next, which is valid only with the same context name and prefix.
// Thread-safe.
class Transfers {
 public:
  struct Page {
    std::string data;
    std::string next;
  };

  explicit Transfers(Repository& repository);
  ~Transfers();

  // Returns the bundle's page for the handle `page`, or the first page if that is empty.
  // `inventory` and `erasures_only` are used only for the first page.
  Page send(std::string_view context, std::string_view inventory, bool erasures_only,
            std::string_view page, const CallerId& caller = {});

  // Appends `part.bytes` to the upload with the handle `upload`, and returns the next part's
  // handle.
  std::string hold(const UnbundleRequest& part, std::string_view upload);
  Outcome<Unbundled> finish(UnbundleRequest last, std::string_view upload);

  // Discards the transfers that have waited `kTransferIdleMax` for their next call.
  void abandon_idle();

 private:
  class Transfer;

  std::unique_ptr<Transfer> resume(std::string_view handle, const std::string& owner,
                                   const CallerId& caller);
  // Without a `handle`, it makes a new one.
  std::string suspend(std::unique_ptr<Transfer> transfer, std::string handle = "");
  std::unique_ptr<Transfer> resume_with(const UnbundleRequest& part, std::string_view upload);

  Repository& repository_;
  FairShare slots_;  // Also for the transfers that a call is using, which are not in `waiting_`.
  Mutex mutex_;
  std::map<std::string, std::unique_ptr<Transfer>, std::less<>> waiting_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::bundle
