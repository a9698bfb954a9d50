#pragma once

#include <kj/async.h>

#include <chrono>
#include <optional>
#include <vector>

#include "base/error.h"
#include "engine/database/database.h"
#include "rpc/gateway/worker_pool.h"
#include "rpc/service/exposition.h"

namespace ctxvc {

// Syncs a local store once for all the calls that wait for it. The sync runs on a thread of its
// own, so that the loop goes on serving, and the calls that it serves meanwhile form the next
// group. Only a lone call on a fast disk is synced on the loop, since waking a thread would be a
// large part of its time. Use it only on the event loop's thread.
class GroupCommit final : private kj::TaskSet::ErrorHandler {
 public:
  using Failure = std::optional<Error>;

  explicit GroupCommit(Database& database) : database_(database), syncs_(*this) {}

  // Resolves once what a call has read and written is durable, or with the error of the sync.
  // Without `seen`, that is the whole store.
  kj::Promise<Failure> when_durable(std::optional<ReadSet> seen);
  // Resolves once nobody waits.
  kj::Promise<void> when_idle() { return syncs_.onEmpty(); }

  const Histogram& sync_times() const { return sync_times_; }

 private:
  struct Waiter {
    std::optional<ReadSet> seen;
    kj::Own<kj::PromiseFulfiller<Failure>> fulfiller;
  };
  struct Sync {
    Failure failure;
    std::chrono::steady_clock::duration time{};
  };

  bool is_durable(const std::optional<ReadSet>& seen) const;
  kj::Promise<void> sync_next_group();
  kj::Promise<void> sync_on_thread();
  kj::Promise<void> sync_on_loop();
  void sync();
  kj::Promise<void> answer_group();
  void taskFailed(kj::Exception&& cause) override;

  Database& database_;
  std::vector<Waiter> group_;    // Those whom the running sync covers.
  std::vector<Waiter> waiting_;  // Those who came after it began.
  Sync last_sync_;               // While a sync runs on the thread, only that thread touches it.
  Histogram sync_times_;
  WorkerPool thread_{1};
  kj::TaskSet syncs_;
};

}  // namespace ctxvc
