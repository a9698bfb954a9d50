#include "engine/database/scheduler.h"

#include <algorithm>

#include "base/pause.h"

namespace ctxvc {

namespace {

using namespace std::chrono_literals;

void repeat(const std::stop_token& stop, const Task& task, const LogLine& warn) {
  bool is_failing = false;
  const auto report = [&](std::string_view cause) {
    if (!std::exchange(is_failing, true))
      warn(fmt::format("{} failed, and will be tried again: {}", task.name, cause));
  };
  do {
    // An exception's message may quote a user's text, so it stays out of the log.
    try {
      task.step(stop);
      is_failing = false;
    } catch (const ConcurrentChange&) {
      // The task lost a race with another writer. Its next run finds any work that is left.
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      const bool is_the_stores =
          code == ErrorCode::kUnavailable || code == ErrorCode::kOutcomeUnknown;
      report(is_the_stores                 ? "the store is unavailable"
             : code == ErrorCode::kDamaged ? "it met damage in the store"
                                           : "an internal error");
    } catch (const std::exception&) {
      report("an internal error");
    }
  } while (pause_unless_stopped(
      stop, is_failing ? std::clamp<Duration>(10 * task.pause, 1s, 1min) : task.pause));
}

}  // namespace

Scheduler::Scheduler(std::vector<Task> tasks, const LogLine& warn) {
  for (Task& task : tasks) threads_.emplace_back(repeat, std::move(task), warn);
}

Scheduler::~Scheduler() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

}  // namespace ctxvc
