#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "storage/fwd.h"

// The folders that a store has been backed up to, and the erasures and drops that their ledgers
// have yet to hear of. engine/repository/transfer/backup/ledger_updates.h does the telling.
// Thread-safe.
namespace ctxvc::backup_folders {

struct Folder {
  std::string path;
  std::string problem;  // Why its ledger could not be updated. Empty if it could.
};

// Call this before serving. `home` tells this store from every copy of it, which must not write
// in the original's folders. Forgets those that were noted under another home, and returns them.
std::vector<Folder> move_in(storage::Store& store, std::string_view home);

void put(storage::Store& store, const Folder& folder);
// Returns whether it was known.
bool release(storage::Store& store, const std::string& path);
std::vector<Folder> list(storage::Reader& store);

// Says that the ledgers need the context's erasures again, or the news of its drop.
struct Mark {
  std::string key;
  std::string row;

  ContextId context() const;
  bool has_reached(const Folder& folder) const;
  void set_reached(const Folder& folder);
};

// Adds a mark to the batch that changes the context. `erasure` is kNone if that has no receipt.
void add_mark(storage::Batch& batch, Random& random, const ContextId& context, Serial erasure);
std::vector<Mark> marks(storage::Reader& store);
// Stores `after`, or with `is_done` removes the mark, unless it has changed since `before`.
void replace_mark(storage::Store& store, const Mark& before, const Mark& after, bool is_done);

// How many folders have yet to hear of the erasure's last step.
uint64_t count_behind(storage::Reader& store, const ContextId& context, Serial erasure);

}  // namespace ctxvc::backup_folders
