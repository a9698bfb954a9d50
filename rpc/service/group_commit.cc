#include "rpc/service/group_commit.h"

#include <utility>

#include "rpc/service/attempt.h"

namespace ctxvc {
namespace {

// A local SSD syncs faster than this, and a cloud volume more slowly.
constexpr auto kFastSyncMax = std::chrono::microseconds(500);

}  // namespace

bool GroupCommit::is_durable(const std::optional<ReadSet>& seen) const {
  return seen ? database_.is_synced(*seen) : database_.is_synced();
}

kj::Promise<GroupCommit::Failure> GroupCommit::when_durable(std::optional<ReadSet> seen) {
  if (is_durable(seen)) return Failure();
  auto [durable, fulfiller] = kj::newPromiseAndFulfiller<Failure>();
  waiting_.push_back({std::move(seen), kj::mv(fulfiller)});
  if (group_.empty() && waiting_.size() == 1) syncs_.add(sync_next_group());
  return kj::mv(durable);
}

// A slow disk is the bottleneck, so it gets its next sync at once. With a fast one the processor
// is, so the loop first serves the requests that it has already received, to make the group larger.
kj::Promise<void> GroupCommit::sync_next_group() {
  if (last_sync_.time > kFastSyncMax) return sync_on_thread();
  return kj::evalLast([this] {
    // Only a quick call has a `seen`. Any other may have written a great deal.
    return waiting_.size() == 1 && waiting_.front().seen ? sync_on_loop() : sync_on_thread();
  });
}

kj::Promise<void> GroupCommit::sync_on_thread() {
  group_.swap(waiting_);
  return thread_.run([this] { sync(); }).then([this] { return answer_group(); });
}

kj::Promise<void> GroupCommit::sync_on_loop() {
  group_.swap(waiting_);
  sync();
  return answer_group();
}

void GroupCommit::sync() {
  last_sync_.failure.reset();
  // If a background task has synced meanwhile, the time would say nothing about the disk.
  if (database_.is_synced()) return;
  const auto start = std::chrono::steady_clock::now();
  last_sync_.failure = attempt([&] { database_.sync(); });
  last_sync_.time = std::chrono::steady_clock::now() - start;
}

kj::Promise<void> GroupCommit::answer_group() {
  sync_times_.observe(last_sync_.time);
  for (Waiter& each : group_) each.fulfiller->fulfill(Failure(last_sync_.failure));
  group_.clear();
  // A read that came during the sync may have seen only writes that the sync covered.
  for (Waiter& each : std::exchange(waiting_, {})) {
    if (is_durable(each.seen)) {
      each.fulfiller->fulfill(Failure());
    } else {
      waiting_.push_back(std::move(each));
    }
  }
  if (waiting_.empty()) return kj::READY_NOW;
  return sync_next_group();
}

// Only a thread that can't be started comes here. Carrying on would leave calls unanswered for
// ever.
void GroupCommit::taskFailed(kj::Exception&& cause) { kj::throwFatalException(kj::mv(cause)); }

}  // namespace ctxvc
