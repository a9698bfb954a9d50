#pragma once

#include <rocksdb/file_system.h>

#include <memory>
#include <string>

#include "base/mutex.h"

namespace ctxvc::storage {

// The file system under RocksDB, which takes over the syncing of its write-ahead log:
//
// - A log is synced before the next one starts, so a power cut can't keep a later batch and lose
//   an earlier one.
// - What precedes a failed write can still be synced, which RocksDB's own call refuses. So reads
//   are answered on a full disk.
// - A lone write starts for the disk at once, and the device works while the answer is built.
//
// Thread-safe.
class LogFiles final : public rocksdb::FileSystemWrapper {
 public:
  LogFiles(const std::shared_ptr<rocksdb::FileSystem>& base, std::string folder)
      : FileSystemWrapper(base), folder_(std::move(folder)) {}

  // After a failed fsync the kernel may drop the pages and report success the next time. So once
  // this has failed, it keeps failing until `trust_again`.
  rocksdb::IOStatus sync_log();
  // Call it when all that the log held has gone to a table file. Says whether the log that
  // has taken its place can be written.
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
  rocksdb::IOStatus failure_ GUARDED_BY(mutex_);  // Of a sync.
  rocksdb::IOStatus start_ GUARDED_BY(mutex_);    // Of the newest log.
};

}  // namespace ctxvc::storage
