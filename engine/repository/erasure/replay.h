#pragma once

#include <map>
#include <span>

#include "engine/repository/erasure/ledger.h"
#include "engine/repository/repository.h"

// Carries an erasure over to what another copy of the context has, or has written.
namespace ctxvc {

// Applies the entries in order, and returns how many changed anything. Each is saved by itself,
// and a second replay does nothing. The old bytes stay in files until `purge_pending`.
//
// - Values that this copy lacks are passed over.
// - What only this copy has is reached as `forget` would have reached it: facts derived from a
//   listed value, and the key's versions from before `requested_at`. If the entry is new here, so
//   are copies of the text of any age, since whoever wrote them could still read it.
// - An entry in its grace period is hidden here until its own `erase_at`, and can be restored.
// - Where the erasure began, an entry adds nothing to what it did with the values that it saw.
// - An erasure that is hidden here follows the entry. One that has ended here stays as it ended:
//   nothing erased comes back, and a timer that ran out elsewhere doesn't undo a `restore`.
size_t replay(Repository& repository, Transaction& transaction,
              std::span<const LedgerEntry> entries);

// Values as they were before they were erased here, which another copy still had.
using OldForms = std::map<ValueId, Value>;

// Extends one of this copy's erasures to what has arrived, from serial `first` on, from a copy that
// didn't know of it. Returns false if neither copy still shows all that it was to look for.
bool reach_arrivals(Repository& repository, Transaction& transaction, Serial erasure, Serial first,
                    const OldForms& old_forms);

}  // namespace ctxvc
