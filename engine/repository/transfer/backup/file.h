#pragma once

#include <string>
#include <string_view>

// The few calls to the file system that backups need. Each throws kFailed with the path and the
// system's reason.
namespace ctxvc::backup {

// What a file is called until it is whole.
inline constexpr std::string_view kUnfinishedName = "unfinished";

class File {
 public:
  // `flags` are those of open(2). A new file is its owner's alone.
  File(std::string path, int flags);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::string read();
  // Returns once the bytes are durable.
  void write(std::string_view bytes);
  void sync();
  // False if another holds a lock that excludes this one. It lasts as long as the object.
  bool try_lock(bool exclusive);

 private:
  void check(bool succeeded, std::string_view doing) const;

  std::string path_;
  int descriptor_;
};

std::string read_file(const std::string& path);
// Writes the file beside its place, reads it back from the medium, and only then gives it its name.
// The name is durable once the folder is synced.
void put_file(const std::string& path, std::string_view bytes);
void sync_folder(const std::string& path);
// With its parents, durably. Those that are new are their owner's alone.
void make_folder(const std::string& path);

}  // namespace ctxvc::backup
