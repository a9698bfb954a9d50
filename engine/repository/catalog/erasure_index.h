#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/repository/history/context.h"

// What a store remembers of its forgetting outside each context, so that it outlives a drop: ids
// and times, from which an old backup or bundle can be told to be behind.
namespace ctxvc::erasure_index {

// These add to the context's batch.

// A `forget` has looked through what the context holds now, whatever it found. Each such time is
// later than the last, even if the clock is not.
void add_forget(Context& context, Time now);
// The `forget` that made this hidden erasure no longer counts.
void undo_forget(Context& context, const Erasure& erasure);

// Lists the erasure, unless it was restored. The context need not exist.
void put_erasure(storage::Batch& batch, const ContextId& context, const Erasure& erasure);

// `gc` or a trim is removing commits, of which the newest has this time.
void add_removal(Context& context, Time newest);
// A `forget` here could not look at what had been removed by now, or lost to a restore.
void add_unseen(Context& context);
// For a context that is being dropped.
void drop(storage::Reader& store, storage::Batch& batch, const ContextId& context);

// A commit up to this time that the store lacks may be one that a `forget` could not look at.
std::optional<Time> unseen_up_to(storage::Reader& store, const ContextId& context);
std::optional<Time> last_forget(storage::Reader& store, const ContextId& context);
std::map<ContextId, Time> last_forgets(storage::Reader& store);
std::set<ErasureId> erasures_of(storage::Reader& store, const ContextId& context);

}  // namespace ctxvc::erasure_index
