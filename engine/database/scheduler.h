#pragma once

#include <thread>

#include "engine/modules/module.h"

namespace ctxvc {

// Runs each task on a thread of its own until the scheduler is destroyed, so that a long task, such
// as rewriting files, delays no other.
class Scheduler {
 public:
  // `warn` is called when a task starts to fail. The task is then retried with a longer pause.
  Scheduler(std::vector<Task> tasks, const LogLine& warn);
  ~Scheduler();

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace ctxvc
