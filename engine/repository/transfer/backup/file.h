#pragma once

#include <string>
#include <string_view>

// The few calls to the file system that backups need. Each throws kFailed with the path and the
// system's reason.
namespace ctxvc::backup {

// The temporary name of a file that is being written.
inline constexpr std::string_view kUnfinishedName = "unfinished";

class File {
 public:
  // `flags` are those of open(2). A new file is accessible only to its owner.
  File(std::string path, int flags);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::string read();
  // Returns once the bytes are durable.
  void write(std::string_view bytes);
  void sync();
  // Takes an flock(2) lock, which lasts as long as this object. Returns false if a conflicting lock
  // is held.
  bool try_lock(bool exclusive);

 private:
  void check(bool succeeded, std::string_view doing) const;

  std::string path_;
  int descriptor_;
};

std::string read_file(const std::string& path);
// Writes the file under a temporary name, reads it back from the disk to check it, and only then
// renames it to `path`. The new name is durable once the folder is synced.
void put_file(const std::string& path, std::string_view bytes);
void sync_folder(const std::string& path);
// Durably creates the folder and its parents. New folders are accessible only to their owner.
void make_folder(const std::string& path);

}  // namespace ctxvc::backup
