#include "storage/rocksdb/fault_listener.h"

namespace ctxvc::storage {

using rocksdb::Status;

Status FaultListener::fault() const {
  const MutexLock lock(mutex_);
  return fault_;
}

void FaultListener::stop_writes(const Status& cause) {
  const MutexLock lock(mutex_);
  if (fault_.ok()) fault_ = cause;
}

void FaultListener::end_recovery(const Status& outcome) {
  const MutexLock lock(mutex_);
  fault_ = outcome;
}

void FaultListener::OnBackgroundError(rocksdb::BackgroundErrorReason reason, Status* error) {
  // A failed compaction has changed nothing and is retried, so it needn't stop writes. A damaged
  // block is reported to whoever reads it, and the contexts that have no rows in it keep working.
  if (reason == rocksdb::BackgroundErrorReason::kCompaction &&
      (error->IsCorruption() || error->IsIOError())) {
    if (error->IsCorruption()) compaction_met_damage_ = true;
    if (error->IsNoSpace()) compaction_lacks_room_ = true;
    *error = Status::OK();
    return;
  }
  // The memtables are intact after a failed write, so `Resume` is safe. RocksDB allows it at this
  // severity.
  if (error->IsIOError()) *error = Status(*error, Status::Severity::kHardError);
  stop_writes(*error);
  flushes_.wait();
}

}  // namespace ctxvc::storage
