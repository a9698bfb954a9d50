#pragma once

#include <rocksdb/env.h>

#include <memory>

namespace ctxvc::storage {

// A RocksDB environment that tracks which flushes are scheduled or running. Thread-safe.
//
// In RocksDB 7.8, a flush that is scheduled before an error and starts after it is dropped but
// still counts as queued, so `Resume` waits for it for ever. To prevent that, `FaultListener` calls
// `wait` before it lets RocksDB record an error.
class FlushJobs final : public rocksdb::EnvWrapper {
 public:
  explicit FlushJobs(std::unique_ptr<rocksdb::Env> base);

  // Returns once no flush is scheduled or running. Returns at once if it is called from a flush.
  void wait() const;

  void Schedule(void (*run)(void*), void* argument, Priority priority, void* tag,
                void (*cancel)(void*)) override;

 private:
  struct Count;
  struct Job;
  std::shared_ptr<Count> count_;  // A job may end after the store has closed.
};

}  // namespace ctxvc::storage
