#pragma once

#include <functional>
#include <string>

#include "engine/engine.h"

// Tells the ledgers of a store's backup folders of each erasure and drop, so that no restore undoes
// one. It changes nothing else in a folder.
namespace ctxvc::backup {

enum class IfBusy : uint8_t { kWait, kLeaveForLater };

// Does all that is owed to the folders that can be reached, and notes the problem of each that
// can't. `if_busy` says what to do while this daemon is taking a backup.
void update_ledgers(Engine& engine, IfBusy if_busy);

// The job that tries again for the folders that are behind.
class LedgerUpdater {
 public:
  static constexpr Duration kPause = std::chrono::seconds(2);

  // `warn` is told once when a folder can't be reached, and once when it can again.
  LedgerUpdater(Engine& engine, std::function<void(const std::string&)> warn)
      : engine_(engine), warn_(std::move(warn)) {}

  // For one thread, after each pause.
  void step();

 private:
  Engine& engine_;
  std::function<void(const std::string&)> warn_;
  std::set<std::string> unreachable_;
};

}  // namespace ctxvc::backup
