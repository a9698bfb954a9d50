#pragma once

#include <span>

#include "engine/context/writing/ruled_draft.h"
#include "engine/repository/graph/thread.h"

// Changes which checkpoint a graph goes on from, other than by running it.
namespace ctxvc::graph {

// For a rollback or a revert, which has put the draft's messages and facts back. Makes the draft a
// copy of the checkpoint that `target` had, unless the graph is there already, and returns the
// metadata for its commit. The copy has a new id, so that the graph runs its next step again rather
// than take the old results. `target` may be null.
std::optional<std::string> restart_from(Draft& draft, const Commit* target,
                                        std::string_view metadata);

// Throws kInvalid if the commit is a step of a subgraph, whose state is not the thread's.
void require_outer(Context& context, const Commit& commit);

// Takes the checkpoints of these runs out of the thread, and goes back to the latest that is left.
// Returns how many there were. If none, the draft is unchanged.
size_t delete_runs(RuledDraft& ruled, std::span<const std::string_view> runs);

}  // namespace ctxvc::graph
