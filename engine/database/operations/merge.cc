#include "engine/repository/history/merge.h"

#include <algorithm>

#include "base/error.h"
#include "engine/context/graph/restart.h"
#include "engine/database/database.h"
#include "engine/repository/history/job_commits.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/history/page.h"
#include "engine/repository/history/revision.h"

namespace ctxvc {
namespace {

Conflict report(Context& context, const std::vector<Collision>& collisions) {
  Values& values = context.values();
  Conflict conflict{fmt::format(
      "both sides changed {}{}, so nothing was written; make them agree, or give `strategy`",
      in_quotes(collisions[0].name),
      collisions.size() > 1 ? fmt::format(" and {} more", collisions.size() - 1) : "")};
  PageBudget budget;
  const auto side = [&](ValueId id) -> ValuePtr {
    if (id == ValueId::kNone || values.get(id)->gone()) return nullptr;
    ValuePtr value = as_it_came(context, values.get(id));
    budget.spend(value->bytes.size());
    return value;
  };
  for (const Collision& collision : collisions) {
    if (budget.full()) break;
    budget.spend(collision.name.size());
    conflict.entries.push_back(
        {collision.name, side(collision.base), side(collision.ours), side(collision.theirs)});
  }
  return conflict;
}

// The other side of a merge or revert.
struct Incoming {
  MergePlan plan;
  const State& base;
  Serial head;
  bool met_our_policy = true;     // Its changes were made under our current policy.
  bool met_merged_policy = true;  // They were made under the policy in force after the merge.
};

std::optional<Conflict> carry_out(RuledDraft& ruled, Incoming incoming, Strategy strategy) {
  MergePlan& plan = incoming.plan;
  // `kRules` arbitrates by source, so it can settle only collisions of facts.
  std::vector<Collision> unsettled;
  std::ranges::copy_if(plan.collisions, std::back_inserter(unsettled), [&](const Collision& each) {
    return strategy == Strategy::kStop ||
           (strategy == Strategy::kRules && !std::holds_alternative<FactChange>(each.take_theirs));
  });
  if (!unsettled.empty()) return report(ruled.context(), unsettled);
  const auto take = [&](Change& change) {
    incoming.met_our_policy ? ruled.draft().apply(std::move(change))
                            : ruled.adopt(std::move(change), incoming.head);
  };
  for (Change& change : plan.changes) take(change);
  for (Collision& collision : plan.collisions) {
    if (strategy == Strategy::kTheirs) take(collision.take_theirs);
    if (strategy == Strategy::kRules) ruled.offer_theirs(collision, incoming.base, incoming.head);
  }
  return std::nullopt;
}

// Whether the other branch has temporarily had a policy that neither side has now, or links through
// which it could have inherited one.
bool had_passing_policy(RuledDraft& ruled, const Reading& theirs) {
  const State& ours = ruled.draft().before();
  bool has_had = false;
  for_each_unmerged(ruled.context(), ruled.draft().branch().head, theirs.commit().serial,
                    [&](const Commit& commit) {
                      for (const Change& change : commit.changes) {
                        const auto* edit = std::get_if<DocumentChange>(&change);
                        if (edit == nullptr || edit->document > Document::kInherits) continue;
                        const bool could_rule = edit->document == Document::kPolicy ||
                                                ours.document(Document::kPolicy) == ValueId::kNone;
                        has_had |= could_rule && edit->value != ours.document(edit->document) &&
                                   edit->value != theirs.state().document(edit->document);
                      }
                    });
  return has_had;
}

// Finds out which policies the other branch's changes were checked under. They must pass our checks
// even if that branch brings a policy of its own, or had one for a while.
void compare_policies(RuledDraft& ruled, const Reading& theirs, Incoming& incoming) {
  const Reading ours = ruled.reading();
  ruled.policy();  // Cache our policy before the merge changes it.
  const bool brings_its_policy =
      std::ranges::any_of(incoming.plan.changes, [](const Change& change) {
        const auto* document = std::get_if<DocumentChange>(&change);
        return document != nullptr && document->document == Document::kPolicy;
      });
  const bool was_steady = ours.policy_text().empty() || !had_passing_policy(ruled, theirs);
  incoming.met_our_policy = was_steady && theirs.policy_text() == ours.policy_text();
  incoming.met_merged_policy = incoming.met_our_policy || brings_its_policy;
}

// The other branch may have moved a task through several steps. That is allowed if each step was
// checked under the merged policy, and our side has not moved the task too.
RuledDraft::Checks checks_for(RuledDraft& ruled, const Incoming& incoming) {
  const bool both_moved = std::ranges::any_of(incoming.plan.collisions, [&](const Collision& each) {
    return ruled.policy().task(each.name) != nullptr;
  });
  return incoming.met_merged_policy && !both_moved ? RuledDraft::Checks::kAnyPath
                                                   : RuledDraft::Checks::kOneStep;
}

// `edit` gets the commit that the request names.
template <typename Edit>
Outcome<Committed> write_from(Engine& engine, const MergeRequest& request, std::string_view verb,
                              Edit edit) {
  if (request.rev.empty()) refuse("{} needs a revision", verb);
  const std::string strategy = std::to_string(raw(request.strategy));
  return perform(engine, {.context = request.context,
                          .options = request.options,
                          .identity = {verb, request.rev, strategy},
                          .edit = [&](RuledDraft& ruled) {
                            const Time now = ruled.draft().moment().time;
                            const CommitPtr named =
                                resolve(ruled.context(), request.rev, now).commit;
                            graph::require_outer(ruled.context(), *named);
                            return edit(ruled, named);
                          }});
}

}  // namespace

Outcome<Committed> Database::merge(const MergeRequest& request) {
  return engine_.run([&] {
    return write_from(
        engine_, request, "merge", [&](RuledDraft& ruled, CommitPtr theirs) -> EditResult {
          Draft& draft = ruled.draft();
          Context& context = draft.context();
          theirs = context.commits().skip_housekeeping(std::move(theirs));
          const auto base = merge_base_state(context, draft.branch().head, theirs->serial);
          if (!base) return Unchanged{};
          if (graph::have_rival_checkpoints(context, draft.branch().head, theirs->serial)) {
            return Conflict{
                fmt::format("a LangGraph graph has run on both {} and {} since they parted, and "
                            "could go on from "
                            "only one of them; run it again on a new branch",
                            in_quotes(draft.branch().name), in_quotes(request.rev))};
          }
          draft.add_parent(*theirs);
          const Reading their_side(engine_, context, {theirs, theirs->time});
          MergePlan plan = plan_merge(context.values(), *base, draft.before(), their_side.state(),
                                      Purpose::kMerge);
          Incoming incoming{std::move(plan), *base, theirs->serial};
          compare_policies(ruled, their_side, incoming);
          const RuledDraft::Checks checks = checks_for(ruled, incoming);
          if (auto conflict = carry_out(ruled, std::move(incoming), request.strategy))
            return *conflict;
          return Edited{fmt::format("Merge {} into {}", request.rev, draft.branch().name), checks};
        });
  });
}

Outcome<Committed> Database::revert(const MergeRequest& request) {
  return engine_.run([&] {
    return write_from(
        engine_, request, "revert", [&](RuledDraft& ruled, const CommitPtr&) -> EditResult {
          Draft& draft = ruled.draft();
          Context& context = draft.context();
          const CommitPtr undone = commit_meant(context, request.rev, draft.moment().time);
          if (undone->origin == Origin::kHousekeeping) {
            refuse("{} only records expiry or fading; `restore` makes a fact live again",
                   in_quotes(request.rev));
          }
          if (undone->seal) {
            refuse(
                "retention has trimmed what came before {}, so its own changes are not known; set "
                "or "
                "unset the keys instead",
                in_quotes(request.rev));
          }
          const State before =
              undone->parents.empty() ? State() : context.version(undone->first_parent())->state;
          const State base = context.version(undone->serial)->state;
          MergePlan plan =
              plan_merge(context.values(), base, draft.before(), before, Purpose::kRevert);
          if (auto conflict =
                  carry_out(ruled, {std::move(plan), base, undone->serial}, request.strategy))
            return *conflict;
          std::optional<std::string> metadata;
          const CommitPtr latest = graph::last_graph_commit(context, draft.branch().head);
          if (latest && latest->serial == undone->serial) {
            metadata = graph::restart_from(draft, context.find_commit(undone->first_parent()).get(),
                                           request.options.metadata);
          }
          if (draft.changes().empty()) return Unchanged{};
          return Edited{"Revert " + short_id(undone->id), RuledDraft::Checks::kValuesOnly,
                        metadata};
        });
  });
}

Outcome<Committed> Database::rollback(const MergeRequest& request) {
  return engine_.run([&] {
    return write_from(
        engine_, request, "rollback",
        [&](RuledDraft& ruled, const CommitPtr& target) -> EditResult {
          Draft& draft = ruled.draft();
          const VersionPtr version = draft.context().version(target->serial);
          for (Change& change : changes_between(draft.before(), version->state)) {
            if (!is_substantive(change) && !std::holds_alternative<ClaimChange>(change)) continue;
            const auto* document = std::get_if<DocumentChange>(&change);
            if (document != nullptr && document->document == Document::kGraph) continue;
            const auto* fact = std::get_if<FactChange>(&change);
            const Fact* current = fact != nullptr ? draft.before().fact(fact->key) : nullptr;
            // Skip a fact that differs only in its recorded expiry: undoing that would not make it
            // live.
            if (fact == nullptr || !same_write(fact->fact.get(), current) ||
                current->decay != fact->fact->decay) {
              draft.apply(std::move(change));
            }
          }
          const auto metadata = graph::restart_from(draft, target.get(), request.options.metadata);
          if (draft.changes().empty()) return Unchanged{};
          // Facts from another branch may have been written at a later turn than ours.
          draft.raise_turn_to(target->turn);
          return Edited{"Roll back to " + short_id(target->id), RuledDraft::Checks::kNone,
                        metadata};
        });
  });
}

}  // namespace ctxvc
