#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/forgetting/cuts.h"

// Erasures in a form that any copy of a context can apply: an older one, or one that has diverged.
namespace ctxvc {

// One `forget`. It names values by the salted digests that commit ids cover, and holds no value:
// not the text, the author or the reason. `key` is a name, and may be left empty.
struct LedgerEntry {
  ErasureId id;
  Erasure::Scope scope = Erasure::Scope::kKey;
  Erasure::Status status = Erasure::Status::kHidden;
  std::string key;
  Time requested_at;
  Time erase_at;
  Time settled_at = kNever;
  std::set<Digest> whole;
  std::map<Digest, Cuts> partial;

  // Takes in a later reading of the same erasure, which may have lost sight of some values.
  void update(const LedgerEntry& later);

  // Its row in a copy to which it is new, before any value is listed.
  Erasure erasure(Serial serial) const;

  std::string encode() const;
  // Throws kDamaged unless `bytes` are one well-formed entry.
  static LedgerEntry decode(std::string_view bytes);
};

// All of a context's erasures, oldest first: hidden, restored and erased. `reader` must not change
// meanwhile, so it is a snapshot, or the store while the context's lock is held.
std::vector<LedgerEntry> read_ledger(storage::Reader& reader, const ContextId& context);

// Applies the entries in order, and returns how many changed anything. Each is saved by itself,
// and a second replay does nothing. The old bytes stay in files until `purge_pending`.
//
// - Values that this copy lacks are passed over.
// - What only this copy has is reached as `forget` would have reached it: facts derived from a
//   listed value, and what was written before `requested_at` under the key or with the text.
// - An entry in its grace period is hidden here until its own `erase_at`, and can be restored.
// - An erasure that is hidden here follows the entry. One that has ended here stays as it ended:
//   nothing erased comes back, and a timer that ran out elsewhere doesn't undo a `restore`.
size_t replay(Engine& engine, Handle& handle, std::span<const LedgerEntry> entries);

// Values as they were before they were erased here, which another copy still had.
using OldForms = std::map<ValueId, Value>;

// Extends one of this copy's erasures to what has arrived, from serial `first` on, from a copy that
// didn't know of it. `key_versions` are those of `old_forms` that were values of its key.
void reach_arrivals(Engine& engine, Handle& handle, Serial erasure, Serial first,
                    const OldForms& old_forms, const std::vector<ValueId>& key_versions);

}  // namespace ctxvc
