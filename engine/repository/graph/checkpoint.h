#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_view.h"
#include "engine/repository/history/context.h"

// How a LangGraph thread lies in a context, as docs/format.md describes it. In this namespace a
// checkpoint is always LangGraph's.
namespace ctxvc::graph {

// The source of the facts that are channels.
inline constexpr std::string_view kChannelSource = "api:lg";

// The id of the task under which LangGraph stores the caller's own writes, such as an answer.
inline constexpr std::string_view kCallersTask = "00000000-0000-0000-0000-000000000000";

// A commit that a saver made.
struct Checkpoint {
  CommitPtr commit;
  std::string id;
  std::string ns;  // Empty for the outer graph, and otherwise the subgraph's namespace.
  std::string parent;
  std::string record;  // JSON: the structure, such as the channels' versions.
  std::string texts;   // JSON: what goes with it and may be a user's, such as the run's input.

  json::View operator[](std::string_view member) const { return json::View(record)[member]; }
};

// One call of LangGraph's `put_writes`: what a task has written while its step is under way.
struct TaskWrites {
  struct Write {
    std::string channel;
    std::string value;  // JSON.
  };
  std::string task;
  std::string path;
  std::vector<Write> writes;
  std::vector<LabelId> labels;  // Of the subjects that it was stored for.
};

// Empty if the commit is no checkpoint.
std::optional<Checkpoint> checkpoint_of(Context& context, CommitPtr commit);
// The record that this commit wrote, which need not be a checkpoint's. Absent if there is none.
json::View record_written_by(Context& context, const Commit& commit);

bool is_channel(Values& values, const Fact& fact);
// Whether the channel only starts a node. It holds nothing but the names of nodes, if that.
inline bool is_trigger(std::string_view channel) {
  return channel.starts_with("branch:") || channel.starts_with("join:") ||
         channel.starts_with("start:");
}

// Whether the context has a checkpoint. True of a subgraph's context too.
bool is_thread(const Context& context);
// Whether 0.1.0 stored any of them. It gave each subgraph a context of its own, directly under its
// thread's, and `is_subgraph` tells those.
bool has_format_1_checkpoints(const Context& context);
bool is_subgraph(const Context& context);
// For the name of such a subgraph's context, its thread's. Any other name stays as it is.
std::string_view thread_name_of(std::string_view name, bool is_subgraph);

void mark_as_thread(Context& context);
void mark_if_format_1_checkpoint(Context& context, std::string_view metadata);
// For commits that arrive other than by a write, as from a bundle, the oldest first.
void mark_if_checkpoint(Context& context, const Commit& commit, std::string_view metadata);

}  // namespace ctxvc::graph
