#pragma once

#include <string>
#include <vector>

#include "engine/repository/history/context.h"

namespace ctxvc {

// Makes a context that has lost rows verify again, and says in a line each what that cost.
//
// A commit that lost values keeps its id under a seal, and does without them. A commit that lost
// its own row takes its descendants along, and their branches move back. With `may_lack_refs`,
// the ends of history that no ref reaches become branches. Throws kDamaged if no commit is left.
std::vector<std::string> mend(storage::Store& store, Random& random, const ContextId& id, Time now,
                              bool may_lack_refs);

}  // namespace ctxvc
