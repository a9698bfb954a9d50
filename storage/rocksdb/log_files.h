#pragma once

#include <rocksdb/file_system.h>

#include <memory>
#include <string>

#include "base/mutex.h"

namespace ctxvc::storage {

// Wraps RocksDB's file system, and takes over the syncing of the write-ahead log:
//
// - A log is synced before the next one starts, so a power cut can't keep a later batch and lose an
//   earlier one.
// - The writes before a failed write can still be synced, which RocksDB's own call refuses to do.
//   Reads wait for the sync, so this is what lets them be answered on a full disk.
// - When writes come one to a sync, writeback of each starts at once, so the device works while the
//   daemon builds its answer.
//
// Thread-safe.
class LogFiles final : public rocksdb::FileSystemWrapper {
 public:
  LogFiles(const std::shared_ptr<rocksdb::FileSystem>& base, std::string folder)
      : FileSystemWrapper(base), folder_(std::move(folder)) {}

  // Syncs the current log. After a failed fsync, the kernel may drop the dirty pages and report
  // success the next time. So once this has failed, it keeps failing until `trust_again`.
  rocksdb::IOStatus sync_log();
  // Clears a failed sync. Call it once everything in the old log has been flushed to a table file.
  // Returns whether the log that replaced it can be written.
  rocksdb::IOStatus trust_again();
  rocksdb::IOStatus sync_folder();

  const char* Name() const override { return "LogFiles"; }
  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

 private:
  class Log;

  void sync_current() REQUIRES(mutex_);

  const std::string folder_;
  Mutex mutex_;
  Log* current_ GUARDED_BY(mutex_) = nullptr;
  // The error of a failed sync, until `trust_again`.
  rocksdb::IOStatus failure_ GUARDED_BY(mutex_);
  rocksdb::IOStatus start_ GUARDED_BY(mutex_);  // The outcome of creating the newest log.
};

}  // namespace ctxvc::storage
