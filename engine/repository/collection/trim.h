#pragma once

#include <set>

#include "engine/repository/repository.h"

// Removes a context's old history. A commit is old if it and all its ancestors are from before
// the cutoff. An old one stays if a branch or tag points at it, it is `inherited`, a newer one
// stands on it, or the lines of those that stay part there, so every remaining state and merge base
// is as it was.
namespace ctxvc {

// How many commits `trim_history` would remove; empty if none is old. May be given a view.
std::optional<uint64_t> count_trimmable(const Context& context, Time cutoff,
                                        const std::set<Serial>& inherited);

// Also removes the journal's entries from before the cutoff, but for those of erasures, and the
// values that nothing uses any more. Returns how many commits went. The caller must hold the
// engine's `gc_mutex`.
uint64_t trim_history(Repository& repository, Transaction& transaction, Time cutoff,
                      const std::set<Serial>& inherited = {});

}  // namespace ctxvc
