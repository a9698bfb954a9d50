#include "engine/context/graph/restart.h"

#include <algorithm>

#include "engine/context/graph/load.h"
#include "engine/context/graph/record.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"

namespace ctxvc::graph {
namespace {

// A UUID of version 6, as LangGraph's ids are. They sort by time.
std::string new_checkpoint_id(Random& random, Time now) {
  constexpr uint64_t kTicksFrom1582To1970 = 0x01B21DD213814000;
  const uint64_t ticks = now.time_since_epoch().count() * 10 + kTicksFrom1582To1970;
  const auto bits = random.draw<uint64_t>();
  return fmt::format("{:08x}-{:04x}-6{:03x}-{:04x}-{:012x}", ticks >> 28, ticks >> 12 & 0xFFFF,
                     ticks & 0xFFF, 0x8000 | bits >> 50, bits & 0xFFFFFFFFFFFF);
}

}  // namespace

void require_outer(Context& context, const Commit& commit) {
  const std::optional<Checkpoint> checkpoint = checkpoint_at(context, commit.serial);
  if (!checkpoint || checkpoint->ns.empty() || is_subgraph(context)) return;
  refuse("{} is a step of the subgraph {}; give a commit of the outer graph, as `turn:N` is",
         short_id(commit.id), in_quotes(checkpoint->ns));
}

std::optional<std::string> restart_from(Draft& draft, const Commit* target,
                                        std::string_view metadata) {
  Context& context = draft.context();
  const auto current = checkpoint_at(context, draft.branch().head);
  const auto wanted = target != nullptr ? checkpoint_at(context, target->serial) : std::nullopt;
  if (!wanted) {
    if (current) set_record(draft, json::Object().add("latest", ""));
    return std::nullopt;
  }
  if (current && current->commit->serial == wanted->commit->serial) return std::nullopt;
  const std::string own = metadata.empty() ? "" : checked_json(metadata, "the metadata");
  const json::View given(own);
  if (given && !given.is_object()) refuse("on a LangGraph thread, the metadata must be an object");
  set_record(
      draft,
      without_members(json::View(wanted->record),
                      {"id", "metadata", "nodes", "replaces", "is_fork", "is_copy"})
          .add("id", new_checkpoint_id(context.random(), draft.moment().time))
          .add("metadata",
               without_members((*wanted)["metadata"], {"source", "run_id"}).add("source", "fork")));
  return without_members(given, {"md", "c", "x"})
      .add_if_any("md", without_members(json::View(wanted->texts)["md"], {"source", "run_id"}))
      .add_members(without_members(json::View(wanted->texts), {"md", "receipt"}).json())
      .json();
}

size_t delete_runs(RuledDraft& ruled, std::span<const std::string_view> runs) {
  Draft& draft = ruled.draft();
  Context& context = draft.context();
  Thread thread(context, draft.branch().name, draft.moment().time);
  const std::optional<Checkpoint> current = thread.latest("");
  json::Array deleted;
  size_t count = 0;
  CommitPtr left;
  bool keeps_current = true;
  for (const auto& [key, serial] : thread.all()) {
    const CommitPtr commit = context.commit(serial);
    const std::optional<Checkpoint> checkpoint = checkpoint_of(context, commit);
    if (!checkpoint) continue;
    if (std::ranges::count(runs, json::View(heading_of(*checkpoint).metadata)["run_id"].text()) >
        0) {
      deleted.add(json::Array().add(key.first).add(key.second));
      ++count;
      if (current && current->commit->serial == serial) keeps_current = false;
    } else if (thread.is_outer(key.second) && (!left || left->serial < serial)) {
      left = commit;
    }
  }
  if (count == 0) return 0;
  if (keeps_current) left = current ? current->commit : nullptr;
  const State wanted = keeps_current ? draft.before()
                       : left        ? context.version(left->serial)->state
                                     : State();
  const auto is_graphs = [&](const Fact* it) {
    return it != nullptr && is_channel(context.values(), *it);
  };
  for (Change& change : changes_between(draft.before(), wanted)) {
    const auto* set = std::get_if<FactChange>(&change);
    if (std::holds_alternative<MessageChange>(change) ||
        (set != nullptr &&
         is_graphs(draft.before().fact(set->key) != nullptr ? draft.before().fact(set->key)
                                                            : set->fact.get())))
      draft.apply(std::move(change));
  }
  set_record(draft,
             json::Object().add("deleted", deleted).add("latest", left ? left->id.hex() : ""));
  return count;
}

}  // namespace ctxvc::graph
