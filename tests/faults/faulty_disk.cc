#include "tests/faults/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "tests/support/files.h"

namespace ctxvc::testing {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class FaultyDisk::Files final : public rocksdb::FileSystemWrapper {
 public:
  explicit Files(const std::string& folder) : FileSystemWrapper(FileSystem::Default()) {
    std::error_code missing;
    for (const auto& file : std::filesystem::directory_iterator(folder, missing)) {
      const std::string bytes = read_file(file.path());
      names_[file.path()] = std::make_shared<Content>(Content{bytes, bytes.size()});
    }
    unsynced_names_ = {names_};
  }

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    return change_folder([&] {
      IOStatus status = target()->NewWritableFile(path, options, file, debug);
      if (!status.ok()) return status;
      *file = std::make_unique<File>(
          *this, std::move(*file),
          names_[path] = std::make_shared<Content>(Content{.is_log = path.ends_with(".log")}));
      return status;
    });
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    return change_folder([&] {
      names_.erase(path);
      return target()->DeleteFile(path, options, debug);
    });
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    return change_folder([&] {
      if (const auto entry = names_.extract(from)) names_[to] = entry.mapped();
      return target()->RenameFile(from, to, options, debug);
    });
  }

  IOStatus NewDirectory(const std::string&, const IOOptions&,
                        std::unique_ptr<rocksdb::FSDirectory>* folder, IODebugContext*) override {
    *folder = std::make_unique<Folder>(*this);
    return IOStatus::OK();
  }

  IOStatus GetFreeSpace(const std::string&, const IOOptions&, uint64_t* bytes,
                        IODebugContext*) override {
    const std::lock_guard lock(mutex_);
    ++times_measured_;
    *bytes = free_bytes();
    return IOStatus::OK();
  }

 private:
  friend FaultyDisk;

  struct Content {
    std::string bytes;
    size_t synced = 0;
    size_t allocated = 0;
    bool has_lost_pages = false;
    bool is_log = false;
  };
  using Names = std::map<std::string, std::shared_ptr<Content>>;

  class File final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(Files& disk, std::unique_ptr<FSWritableFile> file, std::shared_ptr<Content> content)
        : FSWritableFileOwnerWrapper(std::move(file)), disk_(disk), content_(std::move(content)) {
      disk_.open_.insert(content_.get());
    }
    ~File() override {
      const std::lock_guard lock(disk_.mutex_);
      disk_.open_.erase(content_.get());
    }

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    IODebugContext* debug) override {
      const std::lock_guard lock(disk_.mutex_);
      const bool fails = disk_.fails(Step::kWrite);
      if (disk_.is_off_) return failure();
      const size_t size = std::min(fails ? data.size() / 2 : data.size(), disk_.free_bytes());
      content_->bytes.append(data.data(), size);
      IOStatus status = target()->Append({data.data(), size}, options, debug);
      return fails ? failure() : size < data.size() ? IOStatus::NoSpace() : status;
    }
    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo&, IODebugContext* debug) override {
      return Append(data, options, debug);
    }

    IOStatus Allocate(uint64_t offset, uint64_t size, const IOOptions&, IODebugContext*) override {
      const std::lock_guard lock(disk_.mutex_);
      if (size > disk_.free_bytes()) return IOStatus::NoSpace();
      content_->allocated = offset + size;
      return IOStatus::OK();
    }

    IOStatus Sync(const IOOptions&, IODebugContext*) override {
      const std::lock_guard lock(disk_.mutex_);
      if (disk_.fails(Step::kSync)) {
        content_->has_lost_pages = true;
        return failure();
      }
      const bool is_ignored = !disk_.syncs_logs_ && content_->is_log;
      if (!is_ignored && !content_->has_lost_pages) content_->synced = content_->bytes.size();
      return IOStatus::OK();
    }
    IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
      return Sync(options, debug);
    }

   private:
    Files& disk_;
    std::shared_ptr<Content> content_;
  };

  class Folder final : public rocksdb::FSDirectory {
   public:
    explicit Folder(Files& disk) : disk_(disk) {}

    IOStatus Fsync(const IOOptions&, IODebugContext*) override {
      const std::lock_guard lock(disk_.mutex_);
      if (disk_.fails(Step::kSync)) return failure();
      disk_.unsynced_names_ = {disk_.names_};
      return IOStatus::OK();
    }
    IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

   private:
    Files& disk_;
  };

  static IOStatus failure() { return IOStatus::IOError("the test's disk failed"); }

  bool fails(Step step) { return is_off_ || (fails_ && fails_(step)) || is_off_; }

  IOStatus change_folder(const std::function<IOStatus()>& change) {
    const std::lock_guard lock(mutex_);
    if (fails(Step::kChangeFolder)) return failure();
    IOStatus status = change();
    unsynced_names_.push_back(names_);
    return status;
  }

  uint64_t used_bytes() const {
    std::set<const Content*> all = open_;
    for (const auto& [name, content] : names_) all.insert(content.get());
    uint64_t used = 0;
    for (const Content* content : all) used += std::max(content->bytes.size(), content->allocated);
    return used;
  }
  uint64_t free_bytes() const { return capacity_ - std::min(capacity_, used_bytes()); }

  std::recursive_mutex mutex_;  // `fails_` may cut the power.
  Names names_;
  std::vector<Names> unsynced_names_;  // As last synced, and after each change since.
  std::set<const Content*> open_;
  Fails fails_;
  uint64_t capacity_ = uint64_t{1} << 40;
  uint64_t times_measured_ = 0;
  bool syncs_logs_ = true;
  bool is_off_ = false;
};

FaultyDisk::FaultyDisk(const std::string& folder)
    : files_(std::make_shared<Files>(folder)), env_(rocksdb::NewCompositeEnv(files_)) {}

FaultyDisk::~FaultyDisk() = default;

void FaultyDisk::fail_when(Fails fails) {
  const std::lock_guard lock(files_->mutex_);
  files_->fails_ = std::move(fails);
}

void FaultyDisk::ignore_log_syncs() {
  const std::lock_guard lock(files_->mutex_);
  files_->syncs_logs_ = false;
}

void FaultyDisk::set_capacity(uint64_t bytes) {
  const std::lock_guard lock(files_->mutex_);
  files_->capacity_ = bytes;
}

void FaultyDisk::fill_up() {
  const std::lock_guard lock(files_->mutex_);
  files_->capacity_ = files_->used_bytes();
}

uint64_t FaultyDisk::times_measured() const {
  const std::lock_guard lock(files_->mutex_);
  return files_->times_measured_;
}

void FaultyDisk::cut_power(uint64_t seed) {
  const std::lock_guard lock(files_->mutex_);
  files_->is_off_ = true;
  std::mt19937_64 dice(seed);
  const auto up_to = [&](size_t most) { return dice() % 2 == 0 ? 0 : dice() % (most + 1); };
  for (const auto& [path, content] : files_->names_) std::filesystem::remove(path);
  const auto& states = files_->unsynced_names_;
  for (const auto& [path, content] : states[up_to(states.size() - 1)]) {
    const size_t unsynced = content->has_lost_pages ? 0 : content->bytes.size() - content->synced;
    std::ofstream(path, std::ios::binary)
        << content->bytes.substr(0, content->synced + up_to(unsynced));
  }
}

}  // namespace ctxvc::testing
