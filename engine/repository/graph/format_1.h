#pragma once

#include "engine/repository/graph/checkpoint.h"

// Reads the two layouts of threads that 0.1.0 stored, one for each language. Their commits can't be
// rewritten, since that would change their ids, so they are converted as they are read.
namespace ctxvc::graph::format_1 {

// A checkpoint's fields in a commit's metadata. Absent if it is no checkpoint of 0.1.0.
json::View fields_in(std::string_view metadata);

// Takes the commit's metadata from `texts`, and fills in `record` and `texts` if it is one's.
void convert_checkpoint(const Context& context, Checkpoint& checkpoint);

// The writes in such a checkpoint's metadata, or in a note that a saver of 0.1.0 made.
std::vector<TaskWrites> writes_in_metadata(std::string_view metadata);
std::vector<TaskWrites> writes_in_note(json::View note);

// A value, or with `is_message` a message, of the checkpoint's state, as it is spelled today.
std::string current_spelling(const Checkpoint& checkpoint, std::string_view json, bool is_message);

// The name of the context that 0.1.0 gave to a subgraph.
std::string subgraph_context(std::string_view thread, std::string_view ns);

}  // namespace ctxvc::graph::format_1
