#pragma once

#include <thread>

#include "engine/modules/module.h"

namespace ctxvc {

// Runs each task on a thread of its own while it lives, so that a long one, such as rewriting
// files, delays no other.
class Scheduler {
 public:
  // `warn` is told when a task begins to fail. The task is then tried again less often.
  Scheduler(std::vector<Task> tasks, const LogLine& warn);
  ~Scheduler();

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace ctxvc
