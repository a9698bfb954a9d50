#include "rpc/daemon/data_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"

namespace ctxvc {

namespace fs = std::filesystem;

DataFolder::DataFolder(std::string path, bool holds_store) : path_(std::move(path)) {
  const auto unusable = [&](const std::string& reason) {
    fail(ErrorCode::kFailed, "can't use the data folder {}: {}; choose another with --data",
         in_quotes(path_), reason);
  };
  std::error_code error;
  fs::create_directories(holds_store ? store_folder() : path_, error);
  if (error) unusable(error.message());
  // Don't change the permissions of a folder that holds other things, such as a home directory. The
  // store inside it is always restricted.
  const auto is_ours = [](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    return name == "store" || name.starts_with("ctxvc");
  };
  if (std::ranges::all_of(fs::directory_iterator(path_, error), is_ours)) {
    fs::permissions(path_, fs::perms::owner_all, error);
  }
  if (holds_store) fs::permissions(store_folder(), fs::perms::owner_all, error);
  if (error) unusable(error.message());

  const std::string lock_path = path_ + "/ctxvcd.pid";
  lock_ = kj::AutoCloseFd(::open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (lock_.get() < 0) unusable(std::strerror(errno));
  if (::flock(lock_, LOCK_EX | LOCK_NB) != 0) {
    std::string pid;
    std::ifstream(lock_path) >> pid;
    fail(ErrorCode::kUnavailable,
         "the data folder {} is in use by another ctxvcd (process {}); stop it, or choose another "
         "folder with --data",
         in_quotes(path_), pid);
  }
  std::ofstream(lock_path) << ::getpid() << '\n';
}

std::string DataFolder::identity() const {
  struct statx found {};
  if (::statx(AT_FDCWD, store_folder().c_str(), 0, STATX_INO | STATX_BTIME, &found) != 0) {
    fail(ErrorCode::kFailed, "can't look at {}: {}", in_quotes(store_folder()),
         std::strerror(errno));
  }
  // A copy on another machine may have the same path, and by chance the same inode, but not the
  // same birth time.
  return fmt::format("{} {} {}.{}", fs::canonical(path_).string(), found.stx_ino,
                     found.stx_btime.tv_sec, found.stx_btime.tv_nsec);
}

void DataFolder::require_whole() const {
  if (!fs::exists(restore_folder())) return;
  fail(ErrorCode::kFailed,
       "a restore into {} did not finish; run it again, or remove {} to do without it", path_,
       restore_folder());
}

void require_own_store(const std::string& data_folder) {
  struct stat store {};
  if (::stat((data_folder + "/store").c_str(), &store) != 0 || store.st_uid == ::geteuid()) return;
  refuse("the store in {} belongs to another user; run this as that one, with `sudo -u '#{}'`",
         in_quotes(data_folder), store.st_uid);
}

}  // namespace ctxvc
