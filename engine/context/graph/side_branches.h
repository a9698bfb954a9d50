#pragma once

#include "engine/repository/graph/thread.h"

// Opens and closes the side branches of running subgraphs. Each function adds to the context's
// batch.
namespace ctxvc::graph {

// Returns the name of the namespace's side branch. A new one starts at the head of the thread's
// branch, so that it has today's policy and shares the outer graph's messages.
std::string open_side_branch(Thread& thread, std::string_view ns, Time now);
// Makes the side branch a part of the history of the thread's branch, and removes its name.
void close_side_branch(Thread& thread, const Ref& side, Time now);

// Adds a commit with no changes to the branch.
void commit_nothing(Context& context, std::string_view branch, Time now, std::string message);

}  // namespace ctxvc::graph
