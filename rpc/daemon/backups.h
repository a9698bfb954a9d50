#pragma once

#include <string>
#include <vector>

// What `ctxvcd` does with a folder of backups instead of serving. Each prints to standard output.
namespace ctxvc {

void list_backups(const std::string& folder);
// Throws kDamaged, once it has printed them, if there are problems.
void check_backups(const std::string& folder);

struct RestoreOptions {
  std::string folder;
  uint64_t backup = 0;  // Zero: the newest.
  std::vector<std::string> ledgers;
  bool replace = false;
  bool with_dropped = false;
  bool with_doubtful = false;
  bool with_damaged = false;
};

// Builds the store beside its place, and moves it there only once it has been verified.
void restore_backup(const RestoreOptions& options, const std::string& data_folder);

}  // namespace ctxvc
