#pragma once

#include <string>
#include <vector>

#include "engine/repository/history/journal.h"
#include "engine/repository/repository.h"

// The life of an erasure: hidden, and then restored or erased. Each step starts a new epoch.
namespace ctxvc {

// Hides what `erasure` lists, until its `erase_at`. Fills in its serial, author and reason.
void hide(Transaction& transaction, Erasure& erasure, std::string_view author, std::string reason);

// `serial` must be one of the context's pending erasures.
void unhide(Transaction& transaction, Serial serial);
// Overwrites the rows, a few megabytes to a batch. Their old bytes stay in the store's files until
// `purge_pending`. If it is cut short, the erasure is due, and the next call goes on with it.
void erase(Transaction& transaction, Serial serial);

// Erases those whose grace period is over.
void erase_due(Transaction& transaction);

// The parts of these steps, for an erasure that began in another copy of the context.

// Tells the journal of an erasure that is new here, and of its end if it has had one.
void announce(Context& context, const Erasure& erasure, Time now);
// Adds the erasure's row to the batch.
void put_erasure(Context& context, Erasure& erasure);
// The same, then starts an epoch and saves.
void record(Transaction& transaction, Erasure& erasure);
// Adds to the batch what is left of a value after `cuts`, and lists it in `erasure`.
void put_remains(Context& context, Erasure& erasure, ValueId id, Value rest, Cuts cuts);
// Raises an alert if `asks_for` holds for something hidden; at most one a minute for each.
void alert_if_asked(Transaction& transaction,
                    const std::function<bool(const PendingErasure&)>& asks_for);

}  // namespace ctxvc
