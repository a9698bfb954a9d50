#include "engine/lifecycle/scheduler.h"

#include <algorithm>

#include "base/error.h"
#include "base/pause.h"
#include "engine/lifecycle/sweep.h"

namespace ctxvc {

using namespace std::chrono_literals;

Scheduler::Scheduler(Engine& engine, Warn warn, std::function<void(const ContextId&)> start_upkeep)
    : warn_(std::move(warn)) {
  sweeper_ = std::jthread(
      [this, &engine, start_upkeep = std::move(start_upkeep)](const std::stop_token& stop) {
        repeat(stop, 200ms, [&] {
          const SweepReport report = sweep(engine);
          for (const ContextId& context : report.upkeep) start_upkeep(context);
          if (report.failures > 0) {
            warn_(fmt::format("scheduled work failed in {} contexts; run `ctxvc verify`",
                              report.failures));
          }
          return report.contexts > 0;
        });
      });
  purger_ = std::jthread([this, &engine](const std::stop_token& stop) {
    // The pause gathers drops and erasures, so that one pass over the files serves many.
    repeat(stop, 1s, [&] {
      engine.requests().remove_old(engine.clock().now());
      purge_pending(engine);
      return false;
    });
  });
}

void Scheduler::add(Duration pause, std::function<void(const std::stop_token&)> job) {
  added_.emplace_back([this, pause, job = std::move(job)](const std::stop_token& stop) {
    repeat(stop, pause, [&] {
      job(stop);
      return false;
    });
  });
}

void Scheduler::repeat(const std::stop_token& stop, Duration pause,
                       const std::function<bool()>& step) {
  bool failing = false;
  while (!stop.stop_requested()) {
    try {
      const bool more = step();
      failing = false;
      if (more) continue;
    } catch (const Overtaken&) {
      // Another daemon was there first, and what is left is found again.
    } catch (const std::exception&) {
      if (!std::exchange(failing, true))
        warn_("the scheduler can't use the store; it keeps trying");
    }
    pause_unless_stopped(stop, failing ? std::clamp<Duration>(10 * pause, 1s, 1min) : pause);
  }
}

}  // namespace ctxvc
