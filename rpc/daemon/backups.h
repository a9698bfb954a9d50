#pragma once

#include <string>
#include <vector>

// The `ctxvcd` commands that work on a folder of backups. Each prints to standard output.
namespace ctxvc {

void list_backups(const std::string& folder);
// Prints any problems, and then throws kDamaged if there were some.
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

// Builds the store in a temporary folder, and moves it into place only once it has been verified.
void restore_backup(const RestoreOptions& options, const std::string& data_folder);

}  // namespace ctxvc
