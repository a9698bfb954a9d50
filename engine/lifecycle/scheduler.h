#pragma once

#include <condition_variable>
#include <functional>
#include <thread>
#include <vector>

#include "engine/engine.h"

namespace ctxvc {

// Runs `sweep` and `purge_pending` in the background while it lives, on a thread each, so that
// rewriting files never delays an expiry.
class Scheduler {
 public:
  // Called on those threads, with text that holds nothing of a user's.
  using Warn = std::function<void(const std::string&)>;

  // `start_upkeep` gets each context that a sweep has claimed, and must not block.
  Scheduler(Engine& engine, Warn warn, std::function<void(const ContextId&)> start_upkeep);

  // Adds a job with a thread of its own. It runs now, and again after each pause.
  void add(Duration pause, std::function<void(const std::stop_token&)> job);

 private:
  // Calls `step` until asked to stop, and pauses whenever it returns false or fails.
  void repeat(const std::stop_token& stop, Duration pause, const std::function<bool()>& step);

  Warn warn_;
  std::jthread sweeper_;
  std::jthread purger_;
  std::vector<std::jthread> added_;
};

}  // namespace ctxvc
