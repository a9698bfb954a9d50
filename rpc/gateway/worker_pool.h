#pragma once

#include <kj/async.h>
#include <kj/function.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <thread>
#include <vector>

#include "base/fair_share.h"
#include "base/mutex.h"

namespace ctxvc {

// Threads for work that would hold up the event loop. They start as they are needed, and are shared
// out by `FairShare`. Each caller's jobs start in order, and a free thread goes to the caller who
// has the fewest.
class WorkerPool {
 public:
  explicit WorkerPool(size_t threads_max) : threads_max_(threads_max), shares_(threads_max) {}
  // Finishes every job first.
  ~WorkerPool();

  // Call on the loop. `job` must not throw, and runs even if the promise is dropped.
  kj::Promise<void> run(kj::Function<void()> job, const CallerId& caller = {});

 private:
  struct Job {
    kj::Function<void()> work;
    kj::Own<kj::CrossThreadPromiseFulfiller<void>> done;
    uint64_t arrival;
    std::optional<FairShare::Slot> slot;  // Once it is admitted.
  };

  void admit() REQUIRES(mutex_);
  void serve();

  const size_t threads_max_;
  FairShare shares_;
  Mutex mutex_;
  std::condition_variable wake_;
  std::map<CallerId, std::deque<Job>> waiting_ GUARDED_BY(mutex_);  // No queue is empty.
  std::deque<Job> admitted_ GUARDED_BY(mutex_);
  uint64_t arrivals_ GUARDED_BY(mutex_) = 0;
  size_t idle_ GUARDED_BY(mutex_) = 0;
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace ctxvc
