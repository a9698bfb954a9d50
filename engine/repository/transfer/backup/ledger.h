#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/repository/catalog/cases.h"
#include "engine/repository/erasure/ledger.h"
#include "engine/repository/transfer/backup/packs.h"
#include "engine/repository/transfer/backup/survivors.h"

namespace ctxvc::backup {

// Everything that a store had erased, dropped and revoked by `time`. A restore applies the ledger,
// so that it undoes none of that.
struct Ledger {
  Time time;
  std::map<ContextId, std::vector<LedgerEntry>> erasures;  // Oldest first. None is ever removed.
  // The values that each context still had after its last `forget`.
  std::map<ContextId, Survivors> survivors;
  std::set<ContextId> dropped;
  // The keys of the tokens that exist. Any other token in a backup has been revoked.
  std::set<std::string> tokens;
  // The contexts that exist, if the whole store was read. This is needed because `dropped` lists
  // only contexts that the folder has seen.
  std::optional<std::set<ContextId>> contexts;
  cases::Rows cases;  // So that a restored store has every certificate, and finishes the open ones.

  bool is_new() const { return time == Time(); }
  uint64_t erasure_count() const;
  // Whether the context's `forget` at `forgot_at` was undone during its grace period.
  bool is_undone(const ContextId& context, Time forgot_at) const;
  // Merges in a later list of a context's erasures.
  void add(const ContextId& context, const std::vector<LedgerEntry>& entries);
};

// Throws kDamaged if the file is damaged, and kInvalid if it belongs to another store than
// `folder`.
Ledger load_ledger(const std::string& path, const Folder& folder);
// The folder's own ledger, or nothing if that file is missing.
std::optional<Ledger> ledger_in(const Folder& folder);
void save_ledger(const std::string& path, const Folder& folder, const Ledger& ledger);

// Brings the ledger up to date with a store that has the `current` contexts. `known` is the
// contexts of an earlier backup. Unless the ledger is new, it must be no older than that backup.
void update(Ledger& ledger, storage::Reader& store, const Extents& known, const Extents& current,
            Time now);
// Updates the ledger for one context. The ledger's time, `contexts` and `tokens` are unchanged.
void update(Ledger& ledger, storage::Reader& store, const ContextId& context);

// Updates the ledger from a store that may be damaged. It covers the `known` contexts, and the
// others if they can be listed. Returns how many contexts can't be read. If the store's tokens
// can't be read, they all count as revoked.
size_t update_despite_damage(Ledger& ledger, storage::Reader& store, Extents known, Time now);

}  // namespace ctxvc::backup
