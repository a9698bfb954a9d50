#include "storage/rocksdb/log_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <utility>

namespace ctxvc::storage {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

namespace {

// Stands in for a log that couldn't be created, so that the first write fails instead of the
// creation. RocksDB 7.8 can't retry a switch of logs once its memtable holds a range deletion: an
// assertion aborts.
class DeadLog final : public rocksdb::FSWritableFile {
 public:
  explicit DeadLog(IOStatus cause) : cause_(std::move(cause)) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice&, const IOOptions&, IODebugContext*) override {
    return cause_;
  }
  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Sync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

 private:
  IOStatus cause_;
};

}  // namespace

class LogFiles::Log final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  // Opens a second descriptor, because RocksDB doesn't expose its own. Both reach the same pages.
  Log(LogFiles& files, std::unique_ptr<rocksdb::FSWritableFile> file, const std::string& path)
      : FSWritableFileOwnerWrapper(std::move(file)),
        files_(files),
        descriptor_(::open(path.c_str(), O_WRONLY | O_CLOEXEC)) {}
  ~Log() override {
    retire();
    ::close(descriptor_);
  }

  IOStatus Flush(const IOOptions& options, IODebugContext* debug) override {
    IOStatus status = target()->Flush(options, debug);
    // Start writeback early if the last sync covered only one write. Writes that come in groups are
    // left to the sync. The result can be ignored, because the sync reports any error.
    if (++writes_ == 1 && was_alone_) ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
    return status;
  }

  IOStatus Close(const IOOptions& options, IODebugContext* debug) override {
    retire();
    return target()->Close(options, debug);
  }

  IOStatus make_durable() {
    const size_t writes = writes_.exchange(0);
    if (writes == 0) return IOStatus::OK();
    was_alone_ = writes == 1;
    IOStatus status = target()->Sync({}, nullptr);
    if (status.ok() && !std::exchange(is_listed_, true)) status = files_.sync_folder();
    return status;
  }

 private:
  void retire() {
    const MutexLock lock(files_.mutex_);
    if (files_.current_ == this) files_.current_ = nullptr;
  }

  LogFiles& files_;
  const int descriptor_;
  std::atomic<size_t> writes_ = 0;  // Since the last sync.
  std::atomic<bool> was_alone_ = true;
  bool is_listed_ = false;  // Whether the file's entry in the folder is durable.
};

IOStatus LogFiles::sync_log() {
  const MutexLock lock(mutex_);
  sync_current();
  return failure_;
}

void LogFiles::sync_current() {
  if (failure_.ok() && current_ != nullptr) failure_ = current_->make_durable();
}

IOStatus LogFiles::trust_again() {
  const MutexLock lock(mutex_);
  failure_ = IOStatus::OK();
  return start_;
}

IOStatus LogFiles::sync_folder() {
  std::unique_ptr<rocksdb::FSDirectory> folder;
  const IOStatus status = NewDirectory(folder_, {}, &folder, nullptr);
  return status.ok() ? folder->Fsync({}, nullptr) : status;
}

IOStatus LogFiles::NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                   std::unique_ptr<rocksdb::FSWritableFile>* file,
                                   IODebugContext* debug) {
  if (!path.ends_with(".log")) return target()->NewWritableFile(path, options, file, debug);
  const MutexLock lock(mutex_);
  // If syncing the old log fails now, the new log must fail too, to stop writes. An earlier failure
  // has already stopped them, and starting this log is part of the recovery from it.
  const bool had_failed = !failure_.ok();
  sync_current();
  start_ = had_failed ? IOStatus::OK() : failure_;
  if (start_.ok()) start_ = target()->NewWritableFile(path, options, file, debug);
  if (start_.ok()) {
    auto log = std::make_unique<Log>(*this, std::move(*file), path);
    current_ = log.get();
    *file = std::move(log);
  } else {
    current_ = nullptr;
    *file = std::make_unique<DeadLog>(start_);
  }
  return IOStatus::OK();
}

}  // namespace ctxvc::storage
