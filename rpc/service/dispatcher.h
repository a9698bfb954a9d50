#pragma once

#include <kj/async.h>
#include <kj/function.h>

#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "engine/database/database.h"
#include "rpc/gateway/worker_pool.h"
#include "rpc/service/group_commit.h"

namespace ctxvc {

// Decides where each call runs, and holds its answer back until what it shows is durable.
//
// Waking a thread costs about as much as a whole turn, so quick calls run on the event loop. All
// other calls go to workers, as does every call and sync on a shared store. Use it only on the
// event loop's thread.
class Dispatcher {
 public:
  struct Work {
    // Calls in one lane run in order. Empty for a call that waits for no other.
    std::string_view lane;
    // May throw.
    kj::Function<void()> run;
    // Whether the call may run on the loop. It is called only if the lane is idle, and before
    // `dispatch` returns. A quick call must read nothing but contexts, since its answer waits only
    // for the writes to those in its `ReadSet`.
    std::function<bool()> is_quick = [] { return false; };
    // It is answered without a sync, because its caller shows nothing of it until a later call has
    // been synced.
    bool is_provisional = false;
    CallerId caller;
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
  const Histogram& sync_times() const { return group_commit_.sync_times(); }

 private:
  using Result = std::optional<Error>;
  struct Lane {
    kj::Promise<void> tail = kj::READY_NOW;
    size_t calls = 0;
  };

  kj::Promise<Result> on_worker(std::string lane, CallerId caller, kj::Function<void()> work);
  kj::Promise<Result> when_answerable(Result result, bool is_provisional,
                                      std::optional<ReadSet> seen);
  Result attempt_call(kj::Function<void()>& work) const;
  void wake();

  const bool is_remote_;  // The store is shared, so the loop must never call it.
  std::map<std::string, Lane, std::less<>> lanes_;
  size_t calls_on_workers_ = 0;
  kj::Own<kj::PromiseFulfiller<void>> wake_;
  bool stopping_ = false;
  GroupCommit group_commit_;
  WorkerPool workers_;
};

}  // namespace ctxvc
