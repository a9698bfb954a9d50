#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "storage/fwd.h"

// Records the folders that a store has been backed up to, and the erasures and drops that have yet
// to be written to their ledgers. engine/repository/transfer/backup/ledger_updates.h writes them
// there. Thread-safe.
namespace ctxvc::backup_folders {

struct Folder {
  std::string path;
  std::string problem;  // Why its ledger could not be updated. Empty if it could.
};

// Call this before serving. `home` identifies the store's location, and so tells it from its
// copies, which must not write to the original's backup folders. If the folders were recorded under
// a different home, this removes them from the list and returns them.
std::vector<Folder> keep_only_those_of(storage::Store& store, std::string_view home);

void put(storage::Store& store, const Folder& folder);
// Removes a folder from the list. Returns whether it was listed.
bool release(storage::Store& store, const std::string& path);
std::vector<Folder> list(storage::Reader& store);

// A reminder that the ledgers must be updated with a context's erasures, or with its drop. It
// records which folders have been updated so far.
struct Reminder {
  std::string key;
  std::string row;

  ContextId context() const;
  bool has_reached(const Folder& folder) const;
  void set_reached(const Folder& folder);
};

// Adds a reminder to the batch that changes the context. `erasure` is kNone if the change has no
// receipt, as with a drop.
void add_reminder(storage::Batch& batch, Random& random, const ContextId& context, Serial erasure);
std::vector<Reminder> reminders(storage::Reader& store);
// Replaces the reminder with `after`, or removes it if `is_done`. This is a compare-and-swap, which
// does nothing if the reminder has changed since `before` was read.
void replace_reminder(storage::Store& store, const Reminder& before, const Reminder& after,
                      bool is_done);

// How many folders' ledgers lack the latest change to this erasure.
uint64_t count_behind(storage::Reader& store, const ContextId& context, Serial erasure);

}  // namespace ctxvc::backup_folders
