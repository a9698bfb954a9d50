#pragma once

#include <rocksdb/listener.h>

#include <atomic>

#include "base/mutex.h"
#include "storage/rocksdb/flush_jobs.h"

namespace ctxvc::storage {

// Decides which of RocksDB's background errors stop writes, and leaves the recovery to the store.
// By default RocksDB stops writing for good after most errors, and recovers from the rest at a time
// of its own choosing. Thread-safe.
class FaultListener final : public rocksdb::EventListener {
 public:
  explicit FaultListener(const FlushJobs& flushes) : flushes_(flushes) {}

  // Why writes are stopped, or OK if they are not.
  rocksdb::Status fault() const;
  void stop_writes(const rocksdb::Status& cause);
  // Records the outcome of a recovery. Success clears the fault.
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
