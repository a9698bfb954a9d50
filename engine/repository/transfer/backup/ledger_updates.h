#pragma once

#include <functional>
#include <string>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/repository.h"

// Adds each erasure and drop to the ledgers of a store's backup folders, so that no restore undoes
// one. It changes nothing else in a folder.
namespace ctxvc::backup {

enum class IfBusy : uint8_t { kWait, kLeaveForLater };

// Brings the ledger of every reachable folder up to date, and records the problem of each folder
// that can't be reached. `if_busy` says what to do if this daemon is taking a backup.
void update_ledgers(Repository& repository, IfBusy if_busy);

// The folders that the store has been backed up to.
std::vector<backup_folders::Folder> known_folders(Repository& repository);
// How many of those folders' ledgers lack this context's drop.
uint64_t count_behind_drop(Repository& repository, const ContextId& context);

// The background task that retries the folders whose ledgers are behind.
class LedgerUpdater {
 public:
  static constexpr Duration kPause = std::chrono::seconds(2);

  // `warn` is called once when a folder becomes unreachable, and once when it is reachable again.
  LedgerUpdater(Repository& repository, std::function<void(const std::string&)> warn)
      : repository_(repository), warn_(std::move(warn)) {}

  // Makes one attempt. Call it from one thread, every kPause.
  void step();

 private:
  Repository& repository_;
  std::function<void(const std::string&)> warn_;
  std::set<std::string> unreachable_;
};

}  // namespace ctxvc::backup
