#pragma once

#include <string>
#include <vector>

#include "engine/repository/history/journal.h"
#include "engine/repository/repository.h"

// The steps of an erasure: its values are hidden, and later either restored or erased. Each step
// starts a new epoch.
namespace ctxvc {

// Hides what `erasure` lists, until its `erase_at`. Fills in its serial, author and reason. If
// it drops the context, the next transaction after that time does so.
void hide(Transaction& transaction, Erasure& erasure, std::string_view author, std::string reason);

// Restores the values of an erasure. `serial` must be one of the context's pending erasures.
void unhide(Transaction& transaction, Serial serial);
// Overwrites a pending erasure's values, a few megabytes to a batch. Their old bytes stay in the
// store's files until `purge_pending`. If this is interrupted, the erasure is left due, and the
// next call continues it.
void erase(Transaction& transaction, Serial serial);

// The serial of the context's erasure with this id, if that is pending.
std::optional<Serial> pending_serial_of(Context& context, const ErasureId& id);

// Erases the pending erasures whose grace period is over.
void erase_due(Transaction& transaction);

// The building blocks of these steps, for replaying an erasure from another copy of the context.

// Writes journal notices for an erasure that is new here, and for its end if it has ended.
void announce(Context& context, const Erasure& erasure, Time now);
// Adds the erasure's row to the batch.
void put_erasure(Context& context, Erasure& erasure);
// Calls `put_erasure`, starts a new epoch, and saves.
void record(Transaction& transaction, Erasure& erasure);
// Adds `rest`, which is what remains of a value after `cuts`, to the batch, and lists the value in
// `erasure`.
void put_remains(Context& context, Erasure& erasure, ValueId id, Value rest, Cuts cuts);
// Raises an alert for each pending erasure for which `asks_for` holds, at most once a minute each.
void alert_if_asked(Transaction& transaction,
                    const std::function<bool(const PendingErasure&)>& asks_for);

}  // namespace ctxvc
