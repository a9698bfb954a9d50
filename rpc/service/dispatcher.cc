#include "rpc/service/dispatcher.h"

namespace ctxvc {
namespace {

constexpr size_t kWorkersMax = 16;
constexpr size_t kCallsOnWorkersMax = 10'000;

template <typename Work>
std::optional<Error> attempt(Work&& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const kj::Exception& error) {
    return Error(ErrorCode::kInvalid,
                 fmt::format("the request is malformed: {}", error.getDescription().cStr()));
  } catch (const std::exception& error) {
    return Error(ErrorCode::kFailed, fmt::format("internal error: {}", error.what()));
  }
}

}  // namespace

Dispatcher::Dispatcher(Database& database)
    : database_(database), is_remote_(database.is_shared()), workers_(kWorkersMax) {}

// A local store is synced by the loop, in a group commit. A shared one is synced by each call.
Dispatcher::Result Dispatcher::attempt_call(kj::Function<void()>& work) const {
  std::optional<DeferredSync> group_commit;
  if (!is_remote_) group_commit.emplace();
  return attempt(work);
}

kj::Promise<Dispatcher::Result> Dispatcher::dispatch(Work call) {
  if (stopping_) return Result(Error(ErrorCode::kUnavailable, "the daemon is stopping"));
  bool quick = false;
  // If `is_quick` throws, the call goes to a worker, where it fails again and is answered.
  if (!is_remote_ && !lanes_.contains(call.lane)) attempt([&] { quick = call.is_quick(); });
  auto answerable = [this, is_provisional = call.is_provisional](Result result) {
    return is_provisional && !result ? kj::Promise<Result>(kj::mv(result))
                                     : once_synced(kj::mv(result));
  };
  if (quick) return answerable(attempt_call(call.run));
  if (calls_on_workers_ >= kCallsOnWorkersMax) {
    return Result(Error(ErrorCode::kUnavailable, "the daemon is overloaded; try again later"));
  }
  return on_worker(std::string(call.lane), kj::mv(call.run)).then(kj::mv(answerable));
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

kj::Promise<Dispatcher::Result> Dispatcher::on_worker(std::string lane, kj::Function<void()> work) {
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
  return turn.then([this, job = kj::mv(job)]() mutable { return workers_.run(kj::mv(job)); })
      .then([this, lane = kj::mv(lane), result = kj::mv(result),
             release = kj::mv(release_lane)]() mutable {
        release->fulfill();
        if (!lane.empty() && --lanes_[lane].calls == 0) lanes_.erase(lane);
        if (--calls_on_workers_ == 0 && stopping_) wake();
        return kj::mv(*result);
      });
}

// Reads wait too: an answer must not show what a power cut could still take back. kUnavailable
// shows nothing.
kj::Promise<Dispatcher::Result> Dispatcher::once_synced(Result result) {
  if (is_remote_ || (result && result->code() == ErrorCode::kUnavailable) || database_.is_synced())
    return kj::mv(result);
  auto [synced, fulfiller] = kj::newPromiseAndFulfiller<Result>();
  awaiting_sync_.push_back(kj::mv(fulfiller));
  wake();
  return synced.then(
      [result = kj::mv(result)](const Result& sync) { return sync ? sync : result; });
}

void Dispatcher::wake() {
  if (wake_.get() != nullptr) wake_->fulfill();
}

void Dispatcher::stop() {
  stopping_ = true;
  wake();
}

void Dispatcher::run(kj::WaitScope& scope) {
  while (!stopping_ || calls_on_workers_ > 0 || !awaiting_sync_.empty()) {
    if (awaiting_sync_.empty()) {
      auto [woken, fulfiller] = kj::newPromiseAndFulfiller<void>();
      wake_ = kj::mv(fulfiller);
      woken.wait(scope);
    }
    scope.poll();  // Requests that have arrived meanwhile share this sync.
    if (is_remote_) continue;
    const auto start = std::chrono::steady_clock::now();
    const Result sync = attempt([&] { database_.sync(); });
    if (!awaiting_sync_.empty()) sync_times_.observe(std::chrono::steady_clock::now() - start);
    for (auto& waiter : std::exchange(awaiting_sync_, {})) waiter->fulfill(Result(sync));
  }
  scope.poll();  // Sends the last answers.
}

}  // namespace ctxvc
