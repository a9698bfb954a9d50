#include "engine/repository/transfer/backup/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/error.h"

namespace ctxvc::backup {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view doing, const std::string& path) {
  fail(ErrorCode::kFailed, "can't {} {}: {}", doing, path, std::strerror(errno));
}

}  // namespace

File::File(std::string path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
  check(descriptor_ >= 0, "open");
}

File::~File() { ::close(descriptor_); }

void File::check(bool succeeded, std::string_view doing) const {
  if (!succeeded) fail_to(doing, path_);
}

std::string File::read() {
  struct stat status {};
  check(::fstat(descriptor_, &status) == 0, "read");
  std::string bytes(status.st_size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::read(descriptor_, bytes.data() + done, bytes.size() - done);
    check(count >= 0, "read");
    if (count == 0) bytes.resize(done);
    done += count;
  }
  return bytes;
}

void File::write(std::string_view bytes) {
  // A turn's sync queues behind whatever the disk is writing, so write and sync in small steps.
  constexpr size_t kStepBytes = size_t{256} << 10;
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kStepBytes));
    check(count >= 0, "write");
    check(::fdatasync(descriptor_) == 0, "write");
    bytes.remove_prefix(count);
  }
  // Evict the file from the page cache, so that the next read comes from the disk.
  ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

void File::sync() { check(::fsync(descriptor_) == 0, "sync"); }

bool File::try_lock(bool exclusive) {
  const bool locked = ::flock(descriptor_, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
  check(locked || errno == EWOULDBLOCK, "lock");
  return locked;
}

std::string read_file(const std::string& path) { return File(path, O_RDONLY).read(); }

void put_file(const std::string& path, std::string_view bytes) {
  const std::string unfinished = fs::path(path).replace_filename(kUnfinishedName);
  ::unlink(unfinished.c_str());
  try {
    File(unfinished, O_WRONLY | O_CREAT | O_EXCL).write(bytes);
    if (read_file(unfinished) != bytes) {
      fail(ErrorCode::kFailed, "{} doesn't read back as it was written; use another disk", path);
    }
    if (::rename(unfinished.c_str(), path.c_str()) != 0) fail_to("write", path);
  } catch (...) {
    ::unlink(unfinished.c_str());
    throw;
  }
}

void sync_folder(const std::string& path) { File(path, O_RDONLY | O_DIRECTORY).sync(); }

void make_folder(const std::string& path) {
  if (::access(path.c_str(), F_OK) == 0) return;
  const std::string parent = fs::absolute(path).parent_path();
  make_folder(parent);
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) fail_to("create", path);
  sync_folder(parent);
}

}  // namespace ctxvc::backup
