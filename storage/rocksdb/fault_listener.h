#pragma once

#include <rocksdb/listener.h>

#include <atomic>

#include "base/mutex.h"
#include "storage/rocksdb/flush_jobs.h"

namespace ctxvc::storage {

// Decides what RocksDB's errors mean. Left alone, it stops writing for good after most of them,
// and recovers from the rest at a time of its own choosing. Thread-safe.
class FaultListener final : public rocksdb::EventListener {
 public:
  explicit FaultListener(const FlushJobs& flushes) : flushes_(flushes) {}

  // Why writes are stopped. Good if they are not.
  rocksdb::Status fault() const;
  void stop_writes(const rocksdb::Status& cause);
  // A recovery that succeeds clears the fault.
  void end_recovery(const rocksdb::Status& outcome);

  bool compaction_met_damage() const { return compaction_met_damage_; }
  bool compaction_lacks_room() const { return compaction_lacks_room_; }

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override;
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason, rocksdb::Status,
                            bool* by_itself) override {
    *by_itself = false;
  }
  void OnCompactionCompleted(rocksdb::DB*, const rocksdb::CompactionJobInfo& job) override {
    compaction_lacks_room_ = job.status.IsNoSpace();
  }

 private:
  const FlushJobs& flushes_;
  mutable Mutex mutex_;
  rocksdb::Status fault_ GUARDED_BY(mutex_);
  std::atomic<bool> compaction_met_damage_ = false;
  std::atomic<bool> compaction_lacks_room_ = false;
};

}  // namespace ctxvc::storage
