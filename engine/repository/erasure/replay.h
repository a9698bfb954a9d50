#pragma once

#include <map>
#include <span>

#include "engine/repository/erasure/ledger.h"
#include "engine/repository/repository.h"

// Applies erasures across copies of a context, as after a restore or when a bundle arrives.
namespace ctxvc {

// Applies another copy's erasures to this copy, in order, and returns how many changed anything.
// Each is saved separately, and replaying it again does nothing. The old bytes stay in the store's
// files until `purge_pending`.
//
// - Listed values that this copy lacks are skipped.
// - Values that only this copy has are treated as `forget` would have treated them. So facts that
//   were derived from a listed value are erased, as are the key's versions from before
//   `requested_at`. If the entry is new here, copies of the text are cut too, whatever their age,
//   since whoever wrote them could still read the text.
// - Labels are removed, and branches and tags renamed, as they were in the other copy.
// - An entry in its grace period is hidden here until its own `erase_at`, and can be restored.
// - In the copy where the erasure began, an entry changes none of the values that the `forget`
//   itself searched.
// - An erasure that is pending here takes the entry's status. One that has ended here keeps its
//   own: nothing erased comes back, and a grace period that ran out elsewhere doesn't undo a
//   `restore`.
size_t replay(Repository& repository, Transaction& transaction,
              std::span<const LedgerEntry> entries);

// The original content of values that were erased here, from another copy that still had it.
using OldForms = std::map<ValueId, Value>;

// Extends one of this copy's erasures to the rows from serial `first` on, which have arrived from a
// copy that didn't know of the erasure. Returns false if the texts to search for can't all be
// recovered from either copy.
bool add_arrivals(Repository& repository, Transaction& transaction, Serial erasure, Serial first,
                  const OldForms& old_forms);

}  // namespace ctxvc
