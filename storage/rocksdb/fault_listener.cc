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
  // A compaction that fails has changed nothing, and is tried again. A damaged block is reported
  // to whoever reads it; the contexts that it doesn't belong to can carry on.
  if (reason == rocksdb::BackgroundErrorReason::kCompaction &&
      (error->IsCorruption() || error->IsIOError())) {
    if (error->IsCorruption()) compaction_met_damage_ = true;
    if (error->IsNoSpace()) compaction_lacks_room_ = true;
    *error = Status::OK();
    return;
  }
  // The memtables are whole after a failed write, so `Resume` is safe; this severity allows it.
  if (error->IsIOError()) *error = Status(*error, Status::Severity::kHardError);
  stop_writes(*error);
  flushes_.wait();
}

}  // namespace ctxvc::storage
