#pragma once

#include <set>

#include "engine/repository/repository.h"

// Removes a context's old history. A commit is old if it and all its ancestors are from before the
// cutoff. An old commit is kept if a branch or tag points at it, if it is `inherited`, if it is the
// parent of a commit that is not old, or if the histories of kept commits fork there. So every
// remaining state and merge base is unchanged.
namespace ctxvc {

// How many commits `trim_history` would remove, or nothing if no commit is old. `context` may be a
// view.
std::optional<uint64_t> count_trimmable(const Context& context, Time cutoff,
                                        const std::set<Serial>& inherited);

// Trims the history, and returns how many commits it removed. Also removes the journal's entries
// from before the cutoff, except those about erasures, and the values that nothing uses any more.
// The caller must hold `JobLocks::collection`.
uint64_t trim_history(Transaction& transaction, Time cutoff,
                      const std::set<Serial>& inherited = {});

}  // namespace ctxvc
