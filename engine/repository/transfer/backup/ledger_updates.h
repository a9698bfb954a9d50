#pragma once

#include <functional>
#include <string>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/repository.h"

// Tells the ledgers of a store's backup folders of each erasure and drop, so that no restore undoes
// one. It changes nothing else in a folder.
namespace ctxvc::backup {

enum class IfBusy : uint8_t { kWait, kLeaveForLater };

// Does all that is owed to the folders that can be reached, and notes the problem of each that
// can't. `if_busy` says what to do while this daemon is taking a backup.
void update_ledgers(Repository& repository, IfBusy if_busy);

// Those that the store has been backed up to.
std::vector<backup_folders::Folder> known_folders(Repository& repository);
// How many of them have yet to hear that this context was dropped.
uint64_t count_behind_drop(Repository& repository, const ContextId& context);

// The job that tries again for the folders that are behind.
class LedgerUpdater {
 public:
  static constexpr Duration kPause = std::chrono::seconds(2);

  // `warn` is told once when a folder can't be reached, and once when it can again.
  LedgerUpdater(Repository& repository, std::function<void(const std::string&)> warn)
      : repository_(repository), warn_(std::move(warn)) {}

  // For one thread, after each pause.
  void step();

 private:
  Repository& repository_;
  std::function<void(const std::string&)> warn_;
  std::set<std::string> unreachable_;
};

}  // namespace ctxvc::backup
