#pragma once

#include <kj/io.h>

#include <string>

namespace ctxvc {

// Holds the exclusive lock on a data folder. Creates the folder, and denies other users access to
// it.
class DataFolder {
 public:
  // Throws kUnavailable if another daemon has it.
  explicit DataFolder(std::string path, bool holds_store = true);

  const std::string& path() const { return path_; }
  std::string store_folder() const { return path_ + "/store"; }
  // Exists from the start of a restore until its store is in place.
  std::string restore_folder() const { return path_ + "/ctxvc-restoring"; }
  // A string that is the same at each start, but differs once the folder has been copied or moved.
  std::string identity() const;

  // Throws kFailed if a restore began here and did not finish.
  void require_whole() const;

 private:
  std::string path_;
  kj::AutoCloseFd lock_;
};

// For a task that makes a new store in the folder, which the daemon's user must be able to open.
// Throws kInvalid if the folder's store belongs to another user.
void require_own_store(const std::string& data_folder);

}  // namespace ctxvc
