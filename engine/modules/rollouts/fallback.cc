#include "engine/modules/rollouts/fallback.h"

#include <algorithm>

#include "base/error.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/repository/history/job_commits.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc::rollouts {
namespace {

using Kind = CircuitId::Kind;
using Trip = Circuits::Trip;

// Where the link pointed before a caller changed it, if that was after `time`.
std::optional<std::string> earlier_rev(Context& holder, CommitPtr commit, const Link& link,
                                       Time time) {
  constexpr int kCommitsMax = 4096;
  const auto edits_links = [](const Change& change) {
    const auto* document = std::get_if<DocumentChange>(&change);
    return document != nullptr && document->document == Document::kInherits;
  };
  for (int i = 0; i < kCommitsMax && commit->time > time && !commit->parents.empty();
       ++i, commit = holder.commit(commit->first_parent())) {
    if (std::ranges::none_of(commit->changes, edits_links)) continue;
    const std::vector<Link> links = links_of(holder, holder.version(commit->first_parent())->state);
    const auto was = std::ranges::find(links, link.context, &Link::context);
    if (was == links.end()) break;
    if (was->rev == link.rev) continue;
    // Only undo a caller's change. If the breaker made it, the earlier revision was already bad.
    return commit->origin == Origin::kCaller ? std::optional(was->rev) : std::nullopt;
  }
  return std::nullopt;
}

// The revision to pin the link back to. A tag is given by its name, and anything else as a commit
// id, so that it can't move.
std::optional<std::string> last_good(Engine& engine, const Trip& trip, const Transaction& holder,
                                     const Ref& branch, const Link& link) {
  const std::string rev =
      trip.good ? trip.good->rev
                : earlier_rev(*holder, holder->commit(branch.head), link, trip.suspect_since)
                      .value_or(link.rev);
  std::optional<std::string> good;
  Ancestor(engine.repository, trip.id.parent, link.context).borrow([&](Context& parent) {
    const LinkTarget target = target_in(parent, rev, holder.now());
    CommitPtr commit = trip.good ? find_commit(parent, trip.good->commit) : target.commit;
    if (commit && !trip.good && rev == link.rev) {
      if (!target.is_branch()) return;
      commit = parent.commits().search_back(
          commit, [&](const Commit& it) { return it.time <= trip.suspect_since; });
    }
    if (!commit || commit->id == trip.bad.commit) return;
    const bool is_tag =
        target.ref != nullptr && !target.is_branch() && target.ref->head == commit->serial;
    good = is_tag ? rev : commit->id.hex();
  });
  return good;
}

// Falls back on one branch. Returns the name of the linked context if the link was changed.
std::optional<std::string> fall_back_on(Engine& engine, const Trip& trip, const Transaction& holder,
                                        const Ref& branch) {
  std::vector<Link> links = unrevoked_links_of(*holder, holder->version(branch.head)->state);
  const auto link = std::ranges::find_if(links, [&](const Link& it) {
    return engine.repository.names().find(it.context) == trip.id.parent;
  });
  if (link == links.end()) return std::nullopt;
  std::string message;
  if (trip.id.kind == Kind::kCanary) {
    if (RolloutId::of(*link, trip.id.parent, trip.id.scope).tag != trip.id.tag) return std::nullopt;
    message = fmt::format("Withdraw the canary {} of {}", link->canary, link->context);
    *link = {link->context, link->rev};
  } else {
    const auto good =
        link->rev == trip.bad.rev ? last_good(engine, trip, holder, branch, *link) : std::nullopt;
    if (!good) return std::nullopt;
    message = fmt::format("Pin {} back from {} to {}", link->context, link->rev, *good);
    link->rev = *good;
    if (link->canary == *good) *link = {link->context, *good};
  }
  RuledDraft ruled(engine, *holder, branch.name, holder.now(),
                   {Origin::kScheduler, kSchedulerAuthor});
  Draft& draft = ruled.draft();
  draft.apply(DocumentChange{Document::kInherits, draft.values().add(encode_links(links))});
  ruled.finish(RuledDraft::Checks::kOneStep, message + ": too many validations were red");
  return link->context;
}

}  // namespace

bool fall_back(Engine& engine, const Trip& trip, const ContextId& holder) {
  std::optional<Transaction> transaction = engine.repository.open(holder);
  if (!transaction) return false;
  std::optional<std::string> from;
  if (trip.id.kind != Kind::kPolicy) {
    for (const Ref& branch : (*transaction)->branches(transaction->now())) {
      if (auto changed = fall_back_on(engine, trip, *transaction, branch))
        from = std::move(changed);
    }
    if (!from) return false;
  }
  write_notice(**transaction, transaction->now(),
               {.kind = Notice::Kind::kBreaker, .key = from.value_or("")});
  transaction->save();
  return true;
}

}  // namespace ctxvc::rollouts
