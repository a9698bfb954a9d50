#pragma once

#include <vector>

#include "base/crypto.h"
#include "engine/repository/transfer/backup/ledger.h"

namespace ctxvc::backup {

// What to restore. `plan_restore` reads only the folder and the ledgers, so that a mistake in the
// request is found before anything is written.
struct Plan {
  Manifest manifest;
  std::vector<Ledger> ledgers;
  bool with_dropped = false;   // Bring back the contexts that were dropped after the backup.
  bool with_doubtful = false;  // Bring back the values that a later `forget` could not search.
  bool with_damaged = false;   // Don't fail on what `verify` finds.
};

// Plans a restore of the backup with this number, or of the newest if it is zero. `ledgers` are the
// paths of ledger files, or of folders of backups. Throws kInvalid if the restore could silently
// undo erasures that came after the backup.
Plan plan_restore(const Folder& folder, uint64_t number, const std::vector<std::string>& ledgers);

struct Restored {
  uint64_t contexts = 0;
  uint64_t commits = 0;
  uint64_t erasures = 0;  // How many erasures the ledgers had and the backup lacked.
  Time erased_up_to;
  uint64_t dropped = 0;  // Contexts dropped since, whether left out or brought back.
  // How many values were erased as doubtful (see survivors.h), and in how many contexts.
  uint64_t doubtful = 0;
  uint64_t contexts_with_doubtful = 0;
  uint64_t tokens_revoked = 0;
  uint64_t problems = 0;  // How many problems `verify` found.
};

// Fills an empty store, replays the ledgers, purges what they erase, verifies every hash and syncs.
// If it throws, the store must not be served.
Restored restore(const Folder& folder, const Plan& plan, storage::Store& store, const Clock& clock,
                 Random& random);

}  // namespace ctxvc::backup
