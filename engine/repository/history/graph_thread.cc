#include "engine/repository/history/graph_thread.h"

#include <algorithm>

#include "base/json_view.h"
#include "engine/repository/format/header.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/objects/prefix.h"

namespace ctxvc {
namespace {

// The checkpoint's fields in a commit's metadata, if it has any. The Python saver writes them at
// the top level, beside `py`, and the TypeScript saver writes them under `lg`.
json::View checkpoint_in(std::string_view metadata) {
  const json::View all(metadata);
  const json::View fields = all["py"].number() ? all : all["lg"];
  return fields["cv"].is_object() ? fields : json::View();
}

// The checkpoint that a graph would load at `head`, or null.
CommitPtr latest_checkpoint(Context& context, Serial head) {
  if (!context.header().is_graph_thread) return nullptr;
  for (std::set<Serial, std::greater<>> frontier = {head}; !frontier.empty();) {
    CommitPtr commit = context.commit(frontier.extract(frontier.begin()).value());
    if (checkpoint_in(context.values().text(commit->metadata))) return commit;
    frontier.insert(commit->parents.begin(), commit->parents.end());
  }
  return nullptr;
}

bool is_channel(Values& values, const Commit& checkpoint, const std::string& key,
                const Fact* current) {
  if (current != nullptr && current->authority == Authority::kApi &&
      values.text(current->source) == "lg") {
    return true;
  }
  // An empty channel has no fact, but the checkpoint still lists its version under `cv`.
  return static_cast<bool>(checkpoint_in(values.text(checkpoint.metadata))["cv"][key]);
}

}  // namespace

void guard_graph_thread(const Draft& draft, std::string_view metadata,
                        std::span<const Decision> decisions) {
  Context& context = draft.context();
  if (!draft.parent() || checkpoint_in(metadata)) return;
  // Allow a merge that brings in a new checkpoint, since the graph will continue from that one.
  const CommitPtr theirs = draft.is_merge() ? latest_checkpoint(context, draft.merged()) : nullptr;
  if (theirs && !is_ancestor(context, theirs->serial, draft.branch().head)) return;
  const CommitPtr checkpoint = latest_checkpoint(context, draft.branch().head);
  if (!checkpoint) return;

  for (const Change& change : draft.changes()) {
    const auto* set = std::get_if<FactChange>(&change);
    const Fact* current = set != nullptr ? draft.before().fact(set->key) : nullptr;
    // Allow a person to resolve a claim. The change is the graph's own, and only waited for review.
    const auto settles_it = [&](const Decision& decision) {
      return decision.key == set->key && decision.ground == Decision::Ground::kResolved;
    };
    const bool changes_channel = set != nullptr && !same_write(set->fact.get(), current) &&
                                 std::ranges::none_of(decisions, settles_it) &&
                                 is_channel(context.values(), *checkpoint, set->key, current);
    if (!changes_channel && !std::holds_alternative<MessageChange>(change)) continue;
    refuse(
        "{} is a LangGraph thread, whose next checkpoint would undo this change to {}; update the "
        "graph's state instead, or run the graph from an earlier checkpoint",
        in_quotes(context.name()),
        changes_channel ? "the channel " + in_quotes(set->key) : "its messages");
  }
}

bool is_graph_thread(const Context& context) { return context.header().is_graph_thread; }

bool is_subgraph(const Context& context) { return context.header().is_subgraph; }

std::string_view thread_name_of(std::string_view name, bool is_subgraph) {
  return is_subgraph ? folder_of(name) : name;
}

void mark_if_graph_checkpoint(Context& context, std::string_view metadata) {
  if (is_graph_thread(context)) return;
  const json::View checkpoint = checkpoint_in(metadata);
  if (!checkpoint) return;
  context.edit_header().is_graph_thread = true;
  // Only the first one tells: a thread's own has parents too after time travel into a subgraph.
  context.edit_header().is_subgraph = checkpoint["md"]["parents"][""].is_string();
}

void mark_if_graph_thread(Context& context) {
  context.commits().for_each(context.last_serial(), [&](const Commit& commit) {
    if (context.header().is_graph_thread) return;
    mark_if_graph_checkpoint(context, context.values().text(commit.metadata));
  });
}

bool have_rival_checkpoints(Context& context, Serial ours, Serial theirs) {
  const CommitPtr one = latest_checkpoint(context, ours);
  const CommitPtr other = one ? latest_checkpoint(context, theirs) : nullptr;
  return other && !is_ancestor(context, std::min(one->serial, other->serial),
                               std::max(one->serial, other->serial));
}

}  // namespace ctxvc
