#pragma once

#include <string>
#include <vector>

#include "engine/repository/history/context.h"

namespace ctxvc {

// Repairs a context that has lost rows, so that it passes `verify` again. Returns a line for each
// thing that was lost.
//
// A commit that lost values drops its references to them, and keeps its id under a seal. If a
// commit's own row is lost, its descendants are removed, and their branches move back. With
// `may_lack_refs`, each tip of history that no ref points at becomes a branch. Throws kDamaged if
// no commit is left.
std::vector<std::string> mend(storage::Store& store, Random& random, const ContextId& id, Time now,
                              bool may_lack_refs);

}  // namespace ctxvc
