#pragma once

#include <optional>

#include "engine/repository/history/context.h"

namespace ctxvc {

bool is_ancestor(Context& context, Serial ancestor, Serial of);

// Visits the commits that `theirs` includes and `ours` doesn't, newest first.
void for_each_unmerged(Context& context, Serial ours, Serial theirs,
                       const std::function<void(const Commit&)>& visit);

// The state that two commits last had in common, or nothing if `ours` already includes `theirs`.
// Several merge bases are merged into one first, as git's recursive strategy does, but only in
// the entries in which the two commits differ. No merge of them depends on the others.
std::optional<State> merge_base_state(Context& context, Serial ours, Serial theirs);

}  // namespace ctxvc
