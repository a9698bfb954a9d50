#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/repository/history/context.h"

// The erasure index records the ids of a context's erasures and the times of its `forget`s. It is
// stored outside the context, so it outlives a drop. It shows whether an old backup or bundle lacks
// an erasure, and so could bring forgotten text back.
namespace ctxvc::erasure_index {

// The functions from here to `drop` add their writes to the context's batch.

// Records that a `forget` has searched the context, whether or not it found anything. Each recorded
// time is later than the one before, even if the clock has gone back.
void add_forget(Context& context, Time now);
// Removes the time of the `forget` that made this pending erasure, because it is being undone.
void undo_forget(Context& context, const Erasure& erasure);

// Lists the erasure, or unlists it if it was restored. The context need not exist.
void put_erasure(storage::Batch& batch, const ContextId& context, const Erasure& erasure);

// Records that `gc` or a trim is removing commits. `newest` is the time of the newest of them.
void add_removal(Context& context, Time newest);
// Records that a `forget` could not search the commits that had been removed by now, or lost in a
// restore. See `unseen_up_to`.
void add_unseen(Context& context);
// For a context that is being dropped, removes the record of its removed commits, unless a `forget`
// has missed any.
void drop(storage::Reader& store, storage::Batch& batch, const ContextId& context);

// If the store lacks a commit from this time or earlier, a `forget` may have been unable to search
// it, so it may still hold forgotten text.
std::optional<Time> unseen_up_to(storage::Reader& store, const ContextId& context);
std::optional<Time> last_forget(storage::Reader& store, const ContextId& context);
std::map<ContextId, Time> last_forgets(storage::Reader& store);
std::set<ErasureId> erasures_of(storage::Reader& store, const ContextId& context);
// The erasure that drops the whole context, if any, and when it was requested.
std::optional<std::pair<ErasureId, Time>> dropping_erasure_of(storage::Reader& store,
                                                              const ContextId& context);

}  // namespace ctxvc::erasure_index
