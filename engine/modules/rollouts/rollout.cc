#include "engine/modules/rollouts/rollout.h"

#include <algorithm>

#include "base/error.h"
#include "engine/context/writing/relink.h"
#include "engine/modules/rollouts/controller.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc::rollouts {
namespace {

Link& link_in(std::vector<Link>& links, const RolloutRequest& request) {
  const auto is_meant = [&](const Link& link) {
    return !link.canary.empty() && (request.from.empty() || link.context == request.from);
  };
  const auto count = std::ranges::count_if(links, is_meant);
  if (count == 0) {
    fail(ErrorCode::kNotFound,
         "{} has no link{} with a canary; name the context that holds the link. `inherit` with a "
         "`canary` begins a rollout, and `log` shows how one ended",
         in_quotes(request.context), request.from.empty() ? "" : " to " + in_quotes(request.from));
  }
  if (count > 1) {
    refuse("{} has {} rollouts; say which by the context that it inherits from",
           in_quotes(request.context), count);
  }
  return *std::ranges::find_if(links, is_meant);
}

void require_canary(Engine& engine, const Link& link) {
  bool exists = false;
  if (const auto id = engine.repository.names().find(link.context)) {
    Ancestor(engine.repository, *id, link.context).borrow([&](Context& parent) {
      exists = target_in(parent, link.canary, engine.repository.clock().now()).commit != nullptr;
    });
  }
  if (exists) return;
  fail(ErrorCode::kNotFound, "the canary {} of {} is gone, so it can only be withdrawn",
       in_quotes(link.canary), in_quotes(link.context));
}

}  // namespace

Outcome<Rollout> rollout(Engine& engine, CountStore& count_store, const RolloutRequest& request) {
  Rollout result;
  std::optional<RolloutId> id;
  const auto report = [&](Context& holder, const Link& link) {
    id = rollout_of(engine, holder.id(), holder.is_inherited(), link);
    result = {link, id ? count_store.read(*id) : Counts()};
  };
  if (!request.action) {
    const Transaction transaction = engine.repository.open(request.context);
    const CommitPtr head = resolve(*transaction, request.options.branch, transaction.now()).commit;
    std::vector<Link> links = links_of(*transaction, transaction->version(head->serial)->state);
    report(*transaction, link_in(links, request));
    return result;
  }

  const bool promotes = request.action == RolloutRequest::Action::kPromote;
  const auto edit = [&](RuledDraft& ruled) -> EditResult {
    std::vector<Link> links = unrevoked_links_of(ruled.context(), ruled.draft().state());
    Link& link = link_in(links, request);
    report(ruled.context(), link);
    if (promotes) require_canary(engine, link);
    link = {link.context, promotes ? link.canary : link.rev};
    relink(ruled, links, promotes ? link.context : "");
    return Edited{fmt::format("{} the canary {} of {}", promotes ? "Promote" : "Withdraw",
                              result.link.canary, link.context)};
  };
  auto outcome = perform(engine, {.context = request.context,
                                  .options = request.options,
                                  .is_observed = false,
                                  .identity = {promotes ? "promote" : "withdraw", request.from},
                                  .edit = edit});
  if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
  if (id) drop_if_over(engine, count_store, *id);
  result.committed = std::get<Committed>(std::move(outcome));
  return result;
}

}  // namespace ctxvc::rollouts
