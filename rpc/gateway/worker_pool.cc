#include "rpc/gateway/worker_pool.h"

namespace ctxvc {

WorkerPool::~WorkerPool() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

kj::Promise<void> WorkerPool::run(kj::Function<void()> job) {
  auto [promise, done] = kj::newPromiseAndCrossThreadFulfiller<void>();
  MutexLock lock(mutex_);
  queue_.push_back({kj::mv(job), kj::mv(done)});
  if (queue_.size() > idle_ && threads_.size() < threads_max_) {
    threads_.emplace_back([this] { serve(); });
  }
  lock.unlock();  // Unlock first, or the worker would wake only to wait for the mutex.
  wake_.notify_one();
  return kj::mv(promise);
}

void WorkerPool::serve() {
  MutexLock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [&]() REQUIRES(mutex_) { return stopping_ || !queue_.empty(); });
    --idle_;
    if (queue_.empty()) return;
    Job job = kj::mv(queue_.front());
    queue_.pop_front();
    lock.unlock();
    job.work();
    job.work = {};  // Destroy its captures before the loop continues.
    job.done->fulfill();
    lock.lock();
  }
}

}  // namespace ctxvc
