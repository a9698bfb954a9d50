#include "engine/rules/graph_thread.h"

#include <algorithm>

#include "base/json_view.h"
#include "engine/history/merge_base.h"

namespace ctxvc {
namespace {

// How far back a checkpoint is looked for, past the commits of people and jobs.
constexpr size_t kCommitsSearchedMax = 64;
constexpr size_t kMetadataReadMax = 8;
constexpr size_t kClearCommitsMax = 1024;

// The checkpoint's own fields: the Python saver's beside `py`, and the TypeScript saver's in `lg`.
json::View checkpoint_in(std::string_view metadata) {
  const json::View all(metadata);
  const json::View fields = all["py"].number() ? all : all["lg"];
  return fields["cv"].is_object() ? fields : json::View();
}

// The one that a graph would load at `head`, or null. Commits that are known to have
// none at or before them are in `clear`.
CommitPtr latest_checkpoint(Context& context, Serial head, std::set<Serial>& clear) {
  std::set<Serial> visited;
  std::set<Serial, std::greater<>> frontier = {head};
  CommitLog log = context.commits();
  for (size_t commits = 0, read = 0;
       !frontier.empty() && commits < kCommitsSearchedMax && read < kMetadataReadMax; ++commits) {
    const Serial serial = frontier.extract(frontier.begin()).value();
    // A head that has just been built on gives its place to its child.
    if (clear.contains(serial)) {
      if (commits == 1 && frontier.empty()) clear.erase(serial);
      continue;
    }
    visited.insert(serial);
    const VersionPtr cached = context.versions().find(serial);
    CommitPtr commit = cached ? cached->commit : log.get(serial);
    if (commit->metadata != ValueId::kNone) ++read;
    if (checkpoint_in(context.values().text(commit->metadata))) return commit;
    frontier.insert(commit->parents.begin(), commit->parents.end());
  }
  clear.merge(visited);
  while (clear.size() > kClearCommitsMax) clear.erase(clear.begin());
  return nullptr;
}

// Keeps that search short on the branches of all other contexts.
struct PastSearches {
  mutable std::set<Serial> clear;
  size_t memory_bytes() const { return sizeof(*this) + 48 * clear.size(); }
};

CommitPtr latest_checkpoint(Context& context, Serial head) {
  const auto past = context.values().derived<PastSearches>(
      ValueId::kNone, "thread", [] { return std::make_shared<PastSearches>(); });
  return latest_checkpoint(context, head, past->clear);
}

bool is_channel(Values& values, const Commit& checkpoint, const std::string& key,
                const Fact* standing) {
  if (standing != nullptr && standing->authority == Authority::kApi &&
      values.text(standing->source) == "lg") {
    return true;
  }
  // A channel that holds nothing has no fact, but has a version.
  return static_cast<bool>(checkpoint_in(values.text(checkpoint.metadata))["cv"][key]);
}

}  // namespace

void guard_graph_thread(const Draft& draft, std::string_view metadata,
                        std::span<const Decision> decisions) {
  if (!draft.parent() || draft.is_merge() || checkpoint_in(metadata)) return;
  Context& context = draft.context();
  const CommitPtr checkpoint = latest_checkpoint(context, draft.branch().head);
  if (!checkpoint) return;

  for (const Change& change : draft.changes()) {
    const auto* set = std::get_if<FactChange>(&change);
    const Fact* standing = set != nullptr ? draft.before().fact(set->key) : nullptr;
    // The change that a person settles is the graph's own, which waited for review.
    const auto settles_it = [&](const Decision& decision) {
      return decision.key == set->key && decision.ground == Decision::Ground::kResolved;
    };
    const bool changes_channel = set != nullptr && !same_write(set->fact.get(), standing) &&
                                 std::ranges::none_of(decisions, settles_it) &&
                                 is_channel(context.values(), *checkpoint, set->key, standing);
    if (!changes_channel && !std::holds_alternative<MessageChange>(change)) continue;
    refuse(
        "{} is a LangGraph thread, whose next checkpoint would undo this change to {}; update the "
        "graph's state instead, or run the graph from an earlier checkpoint",
        in_quotes(context.name()),
        changes_channel ? "the channel " + in_quotes(set->key) : "its messages");
  }
}

bool have_rival_checkpoints(Context& context, Serial ours, Serial theirs) {
  const CommitPtr one = latest_checkpoint(context, ours);
  const CommitPtr other = one ? latest_checkpoint(context, theirs) : nullptr;
  return other && !is_ancestor(context, std::min(one->serial, other->serial),
                               std::max(one->serial, other->serial));
}

}  // namespace ctxvc
