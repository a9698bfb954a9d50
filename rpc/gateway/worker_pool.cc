#include "rpc/gateway/worker_pool.h"

#include <algorithm>

namespace ctxvc {

WorkerPool::~WorkerPool() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

kj::Promise<void> WorkerPool::run(kj::Function<void()> job, const CallerId& caller) {
  auto [promise, done] = kj::newPromiseAndCrossThreadFulfiller<void>();
  MutexLock lock(mutex_);
  waiting_[caller].push_back({kj::mv(job), kj::mv(done), ++arrivals_});
  admit();
  if (admitted_.empty()) return kj::mv(promise);
  if (admitted_.size() > idle_ && threads_.size() < threads_max_) {
    threads_.emplace_back([this] { serve(); });
  }
  lock.unlock();  // Unlock first, or the worker would wake only to wait for the mutex.
  wake_.notify_one();
  return kj::mv(promise);
}

// Each job that arrives or ends makes room for one more at most, so this admits only one. If the
// caller who holds the fewest has its share, so has every other token, but the operator may not.
void WorkerPool::admit() {
  const auto rank = [&](const auto& queue) {
    return std::pair(shares_.held_by(queue.first), queue.second.front().arrival);
  };
  const auto try_admit = [&](const auto queue) REQUIRES(mutex_) {
    if (queue == waiting_.end()) return false;
    std::deque<Job>& jobs = queue->second;
    jobs.front().slot = shares_.try_take(queue->first);
    if (!jobs.front().slot) return false;
    admitted_.push_back(kj::mv(jobs.front()));
    jobs.pop_front();
    if (jobs.empty()) waiting_.erase(queue);
    return true;
  };
  if (!try_admit(std::ranges::min_element(waiting_, {}, rank)))
    try_admit(waiting_.find(CallerId()));
}

void WorkerPool::serve() {
  MutexLock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [&]() REQUIRES(mutex_) { return stopping_ || !admitted_.empty(); });
    --idle_;
    if (admitted_.empty()) return;
    Job job = kj::mv(admitted_.front());
    admitted_.pop_front();
    lock.unlock();
    job.work();
    job.work = {};  // Destroy its captures before the loop continues.
    job.done->fulfill();
    lock.lock();
    job.slot.reset();
    admit();
  }
}

}  // namespace ctxvc
