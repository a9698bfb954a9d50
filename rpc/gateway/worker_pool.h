#pragma once

#include <kj/async.h>
#include <kj/function.h>

#include <condition_variable>
#include <deque>
#include <thread>
#include <vector>

#include "base/mutex.h"

namespace ctxvc {

// Threads for work that would hold up the event loop. They start as they are needed.
class WorkerPool {
 public:
  explicit WorkerPool(size_t threads_max) : threads_max_(threads_max) {}
  // Finishes every job first.
  ~WorkerPool();

  // Call on the loop. `job` must not throw, and runs even if the promise is dropped.
  kj::Promise<void> run(kj::Function<void()> job);

 private:
  struct Job {
    kj::Function<void()> work;
    kj::Own<kj::CrossThreadPromiseFulfiller<void>> done;
  };

  void serve();

  const size_t threads_max_;
  Mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> queue_ GUARDED_BY(mutex_);
  size_t idle_ GUARDED_BY(mutex_) = 0;
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace ctxvc
