#include "storage/rocksdb/flush_jobs.h"

#include <condition_variable>
#include <set>
#include <thread>

#include "base/mutex.h"

namespace ctxvc::storage {

struct FlushJobs::Count {
  Mutex mutex;
  std::condition_variable fell;
  size_t jobs GUARDED_BY(mutex) = 0;
  std::set<std::thread::id> threads GUARDED_BY(mutex);  // The threads that are running a job.
};

struct FlushJobs::Job {
  using Function = void (*)(void*);

  template <Function Job::*kFunction>
  static void finish(void* self) {
    const std::unique_ptr<Job> job(static_cast<Job*>(self));
    Count& count = *job->count;
    MutexLock lock(count.mutex);
    count.threads.insert(std::this_thread::get_id());
    lock.unlock();
    if (const Function function = (*job).*kFunction) function(job->argument);
    lock.lock();
    count.threads.erase(std::this_thread::get_id());
    --count.jobs;
    count.fell.notify_all();
  }

  Function run;
  Function cancel;
  void* argument;
  std::shared_ptr<Count> count;
};

FlushJobs::FlushJobs(std::unique_ptr<rocksdb::Env> base)
    : EnvWrapper(std::move(base)), count_(std::make_shared<Count>()) {}

void FlushJobs::wait() const {
  MutexLock lock(count_->mutex);
  if (count_->threads.contains(std::this_thread::get_id())) return;
  count_->fell.wait(lock, [&]() REQUIRES(count_->mutex) { return count_->jobs == 0; });
}

void FlushJobs::Schedule(void (*run)(void*), void* argument, Priority priority, void* tag,
                         void (*cancel)(void*)) {
  if (priority != HIGH) return target()->Schedule(run, argument, priority, tag, cancel);
  {
    const MutexLock lock(count_->mutex);
    ++count_->jobs;
  }
  target()->Schedule(Job::finish<&Job::run>, new Job{run, cancel, argument, count_}, priority, tag,
                     Job::finish<&Job::cancel>);
}

}  // namespace ctxvc::storage
