#pragma once

#include <optional>

#include "engine/repository/history/context.h"

namespace ctxvc {

bool is_ancestor(Context& context, Serial ancestor, Serial of);

// Visits the commits that `theirs` includes and `ours` doesn't, newest first.
void for_each_unmerged(Context& context, Serial ours, Serial theirs,
                       const std::function<void(const Commit&)>& visit);

// The state of the two commits' merge base, or nothing if `ours` already includes `theirs`. Several
// merge bases are merged into one first, as git's recursive strategy does, but only for the entries
// in which the two commits differ. No other entry can affect their merge.
std::optional<State> merge_base_state(Context& context, Serial ours, Serial theirs);

}  // namespace ctxvc
