#pragma once

#include <span>
#include <string_view>

#include "engine/repository/history/draft.h"
#include "engine/repository/history/journal.h"

// Protects contexts that are LangGraph threads. Here a checkpoint is LangGraph's: a commit that its
// saver wrote. A graph loads its latest checkpoint and ignores every other commit. So if anything
// but the saver changed its messages or channels, the next checkpoint would undo the change.
namespace ctxvc {

// True of a subgraph's context too.
bool is_graph_thread(const Context& context);
bool is_subgraph(const Context& context);

// A subgraph's context lies directly under its thread's. For any other this is its own name.
std::string_view thread_name_of(std::string_view name, bool is_subgraph);

// Throws kInvalid if the draft makes such a change. `metadata` is what its commit will have.
void guard_graph_thread(const Draft& draft, std::string_view metadata,
                        std::span<const Decision> decisions);

// Marks the context as a LangGraph thread if `metadata` is a checkpoint's. Call it for each write.
void mark_if_graph_checkpoint(Context& context, std::string_view metadata);

// Marks the context if any commit is a checkpoint. Reads all commits. Use it after commits have
// arrived other than by a write, as from a bundle.
void mark_if_graph_thread(Context& context);

// Whether both sides have new checkpoints since they diverged. After a merge, the graph could load
// only one of them.
bool have_rival_checkpoints(Context& context, Serial ours, Serial theirs);

}  // namespace ctxvc
