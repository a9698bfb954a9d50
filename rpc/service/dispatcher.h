#pragma once

#include <kj/async.h>
#include <kj/function.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "engine/database/database.h"
#include "rpc/gateway/worker_pool.h"
#include "rpc/service/exposition.h"

namespace ctxvc {

// Decides where each call runs, and holds its answer back until the store is synced.
//
// Waking a thread costs about as much as a whole turn, so quick calls run on the event loop. Once
// no request is waiting, the loop syncs for all calls together (group commit). All other calls go
// to workers, as does every call and sync on a shared store. Use it only on the event loop's
// thread.
class Dispatcher {
 public:
  struct Work {
    // Calls in one lane run in order. Empty for a call that waits for no other.
    std::string_view lane;
    // May throw.
    kj::Function<void()> run;
    // Whether the call may run on the loop. It is called only if the lane is idle, and before
    // `dispatch` returns.
    std::function<bool()> is_quick = [] { return false; };
    // It is answered without a sync, because its caller shows nothing of it until a later call is.
    bool is_provisional = false;
  };

  explicit Dispatcher(Database& database);

  // Runs the call. The promise resolves once the call may be answered, with its error if it had
  // one. What `work` refers to must live until then, so the promise must not be dropped.
  kj::Promise<std::optional<Error>> dispatch(Work work);

  // Runs a short read of the store: at once, or on a worker if the store is shared. This promise
  // may be dropped, so `work` must own what it refers to.
  kj::Promise<std::optional<Error>> run_short_read(kj::Function<void()> work);

  // Runs the event loop until `stop` has been called and every call has been answered.
  void run(kj::WaitScope& scope);
  void stop();
  bool stopping() const { return stopping_; }

  size_t calls_on_workers() const { return calls_on_workers_; }
  const Histogram& sync_times() const { return sync_times_; }

 private:
  using Result = std::optional<Error>;
  struct Lane {
    kj::Promise<void> tail = kj::READY_NOW;
    size_t calls = 0;
  };

  kj::Promise<Result> on_worker(std::string lane, kj::Function<void()> work);
  kj::Promise<Result> once_synced(Result result);
  Result attempt_call(kj::Function<void()>& work) const;
  void wake();

  Database& database_;
  const bool is_remote_;  // The store is shared, so the loop must never call it.
  std::map<std::string, Lane, std::less<>> lanes_;
  size_t calls_on_workers_ = 0;
  std::vector<kj::Own<kj::PromiseFulfiller<Result>>> awaiting_sync_;
  kj::Own<kj::PromiseFulfiller<void>> wake_;
  bool stopping_ = false;
  Histogram sync_times_;
  WorkerPool workers_;
};

}  // namespace ctxvc
