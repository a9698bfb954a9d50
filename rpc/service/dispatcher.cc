#include "rpc/service/dispatcher.h"

#include "rpc/service/attempt.h"

namespace ctxvc {
namespace {

constexpr size_t kWorkersMax = 16;
constexpr size_t kCallsOnWorkersMax = 10'000;

}  // namespace

Dispatcher::Dispatcher(Database& database)
    : is_remote_(database.is_shared()), group_commit_(database), workers_(kWorkersMax) {}

// A local store is synced in a group commit. A shared one is synced by each call.
Dispatcher::Result Dispatcher::attempt_call(kj::Function<void()>& work) const {
  std::optional<DeferredSync> deferral;
  if (!is_remote_) deferral.emplace();
  return attempt(work);
}

kj::Promise<Dispatcher::Result> Dispatcher::dispatch(Work call) {
  if (stopping_) return Result(Error(ErrorCode::kUnavailable, "the daemon is stopping"));
  bool quick = false;
  // If `is_quick` throws, the call goes to a worker, where it fails again and is answered.
  if (!is_remote_ && !lanes_.contains(call.lane)) attempt([&] { quick = call.is_quick(); });
  if (quick) {
    ReadSet seen;
    Result result;
    {
      const ReadSet::Recording recording(seen);
      result = attempt_call(call.run);
    }
    return when_answerable(kj::mv(result), call.is_provisional, std::move(seen));
  }
  if (calls_on_workers_ >= kCallsOnWorkersMax) {
    return Result(Error(ErrorCode::kUnavailable, "the daemon is overloaded; try again later"));
  }
  return on_worker(std::string(call.lane), std::move(call.caller), kj::mv(call.run))
      .then([this, is_provisional = call.is_provisional](Result result) {
        return when_answerable(kj::mv(result), is_provisional, std::nullopt);
      });
}

kj::Promise<Dispatcher::Result> Dispatcher::run_short_read(kj::Function<void()> work) {
  if (!is_remote_) return attempt(work);
  auto [done, fulfiller] = kj::newPromiseAndFulfiller<Result>();
  dispatch({"", kj::mv(work)})
      .then([fulfiller = kj::mv(fulfiller)](Result result) mutable {
        fulfiller->fulfill(kj::mv(result));
      })
      .detach([](kj::Exception&&) {});
  return kj::mv(done);
}

kj::Promise<Dispatcher::Result> Dispatcher::on_worker(std::string lane, CallerId caller,
                                                      kj::Function<void()> work) {
  ++calls_on_workers_;
  auto result = kj::heap<Result>();
  kj::Function<void()> job = [this, &result = *result, work = kj::mv(work)]() mutable {
    result = attempt_call(work);
  };
  auto [finished, release_lane] = kj::newPromiseAndFulfiller<void>();
  kj::Promise<void> turn = kj::READY_NOW;
  if (!lane.empty()) {
    Lane& queue = lanes_[lane];
    ++queue.calls;
    turn = std::exchange(queue.tail, kj::mv(finished));
  }
  return turn
      .then([this, job = kj::mv(job), caller = std::move(caller)]() mutable {
        return workers_.run(kj::mv(job), caller);
      })
      .then([this, lane = kj::mv(lane), result = kj::mv(result),
             release = kj::mv(release_lane)]() mutable {
        release->fulfill();
        if (!lane.empty() && --lanes_[lane].calls == 0) lanes_.erase(lane);
        if (--calls_on_workers_ == 0 && stopping_) wake();
        return kj::mv(*result);
      });
}

// Reads wait too: an answer must not show what a power cut could still take back. An error can
// show any part of the store, except that kUnavailable shows nothing.
kj::Promise<Dispatcher::Result> Dispatcher::when_answerable(Result result, bool is_provisional,
                                                            std::optional<ReadSet> seen) {
  if (is_remote_ || (result ? result->code() == ErrorCode::kUnavailable : is_provisional))
    return kj::mv(result);
  if (result) seen.reset();
  return group_commit_.when_durable(std::move(seen))
      .then([result = kj::mv(result)](const Result& sync) { return sync ? sync : result; });
}

void Dispatcher::wake() {
  if (wake_.get() != nullptr) wake_->fulfill();
}

void Dispatcher::stop() {
  stopping_ = true;
  wake();
}

void Dispatcher::run(kj::WaitScope& scope) {
  while (!stopping_ || calls_on_workers_ > 0) {
    auto [woken, fulfiller] = kj::newPromiseAndFulfiller<void>();
    wake_ = kj::mv(fulfiller);
    woken.wait(scope);
  }
  scope.poll();  // The last calls join a group.
  group_commit_.when_idle().wait(scope);
  scope.poll();  // Sends the last answers.
}

}  // namespace ctxvc
