#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/repository/erasure/ledger.h"
#include "engine/repository/transfer/backup/packs.h"
#include "engine/repository/transfer/backup/survivors.h"

namespace ctxvc::backup {

// What a restore must not undo: all that a store had erased, dropped and revoked by some time.
struct Ledger {
  Time time;
  std::map<ContextId, std::vector<LedgerEntry>> erasures;  // Oldest first. None is ever removed.
  std::map<ContextId, Survivors> survivors;                // Of the last `forget` in each context.
  std::set<ContextId> dropped;
  std::set<std::string> tokens;  // The keys of those that stand. An older one was revoked.
  // Those that stand, if the whole store was read. `dropped` has only those the folder had seen.
  std::optional<std::set<ContextId>> contexts;

  bool is_new() const { return time == Time(); }
  uint64_t erasure_count() const;
  // Whether the context's `forget` of that time was taken back in its grace period.
  bool is_undone(const ContextId& context, Time forgot_at) const;
  // Takes in a later reading of a context's erasures.
  void add(const ContextId& context, const std::vector<LedgerEntry>& entries);
};

// Throws kDamaged, or kInvalid if it is not of the folder's store.
Ledger load_ledger(const std::string& path, const Folder& folder);
// The folder's own. Empty if it is missing.
std::optional<Ledger> ledger_in(const Folder& folder);
void save_ledger(const std::string& path, const Folder& folder, const Ledger& ledger);

// Brings the ledger up to date with a store that has the `current` contexts. Unless the ledger is
// new, it must be no older than the backup that has the `known` ones.
void update(Ledger& ledger, storage::Reader& store, const Marks& known, const Marks& current,
            Time now);
// The same for one context. It leaves the ledger's time, and its lists of contexts and tokens.
void update(Ledger& ledger, storage::Reader& store, const ContextId& context);

// The same for a store that may be damaged: for the `known` contexts, and the others if they can be
// listed. Returns how many can't be read. If its tokens can't, they all count as revoked.
size_t update_despite_damage(Ledger& ledger, storage::Reader& store, Marks known, Time now);

}  // namespace ctxvc::backup
