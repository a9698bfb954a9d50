#pragma once

#include <span>
#include <string_view>

#include "engine/repository/history/draft.h"
#include "engine/repository/history/journal.h"

// A LangGraph graph loads its latest checkpoint, and passes over any other commit. So a change to
// its messages or channels by anything but its saver would be undone by the next checkpoint.
namespace ctxvc {

// Throws kInvalid if the draft makes such a change. `metadata` is what its commit will have.
void guard_graph_thread(const Draft& draft, std::string_view metadata,
                        std::span<const Decision> decisions);

// Call it for each write, with the metadata of its commit.
void mark_if_graph_checkpoint(Context& context, std::string_view metadata);

// For commits that came in other ways than as writes. Reads them all.
void mark_if_graph_thread(Context& context);

// Whether a graph has run on both sides since they parted, so that it could load only one of them.
bool have_rival_checkpoints(Context& context, Serial ours, Serial theirs);

}  // namespace ctxvc
