#include "engine/modules/sources/refresh.h"

#include <algorithm>

#include "base/error.h"

namespace ctxvc::sources {
namespace {

Reading head_of(Engine& engine, const Transaction& transaction, const WriteOptions& options) {
  const std::string_view branch = options.branch.empty() ? kMainBranch : options.branch;
  const CommitPtr head = transaction->commit(transaction->branch(branch, transaction.now()).head);
  return {engine, *transaction, {head, transaction.now(), true}};
}

// For a repeated request id: reports the fields' current status.
std::vector<FieldReport> fields_on_retry(Engine& engine, const RefreshRequest& request,
                                         const RefreshPlan& plan) {
  const Transaction transaction = engine.repository.open(request.context);
  const Reading head = head_of(engine, transaction, request.options);
  std::vector<FieldReport> fields;
  for (const Fetch& fetch : plan.fetches) {
    for (const auto& fill : fetch.source.fills) {
      fields.push_back(report_on(head, fetch.source, fill.key));
    }
  }
  return fields;
}

}  // namespace

RefreshPlan plan_refresh(Engine& engine, const RefreshRequest& request,
                         const Endpoints& endpoints) {
  const Transaction transaction = engine.repository.open(request.context);
  const Reading head = head_of(engine, transaction, request.options);
  const auto section = head.policy()->sections.find<policy::Sources>();
  if (!section || section->all.empty()) {
    refuse("the policy of {} names no sources; add a `sources` section to it",
           in_quotes(request.context));
  }
  RefreshPlan plan{transaction->id(), transaction->epoch()};
  std::vector<std::string_view> names;
  for (const policy::Source& source : section->all) {
    names.push_back(source.name);
    if (request.sources.empty() || std::ranges::count(request.sources, source.name) > 0) {
      plan.fetches.push_back(prepare(head, source, endpoints));
    }
  }
  for (const std::string_view name : request.sources) {
    if (std::ranges::count(names, name) > 0) continue;
    refuse("the policy has no source {}; {}", in_quotes(name), suggest(name, names));
  }
  return plan;
}

Outcome<Refreshed> finish_refresh(Engine& engine, const RefreshRequest& request,
                                  const RefreshPlan& plan,
                                  std::span<const http_client::Reply> replies) {
  Refreshed refreshed;
  Write write{.context = request.context, .options = request.options, .identity = request.sources};
  write.identity.emplace_back("refresh");
  write.edit = [&](RuledDraft& draft) -> EditResult {
    if (draft.context().id() != plan.context || draft.context().epoch() != plan.epoch) {
      fail(
          ErrorCode::kUnavailable,
          "context {} forgot something or was replaced while its sources were asked; refresh again",
          in_quotes(request.context));
    }
    refreshed.fields = apply(draft, plan.fetches, replies);
    if (draft.draft().changes().empty() && draft.journal().decisions.empty()) return Unchanged{};
    return Edited{"Refresh from sources"};
  };
  Outcome<Committed> outcome = perform(engine, write);
  if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
  refreshed.committed = std::get<Committed>(std::move(outcome));
  if (refreshed.committed.replayed) refreshed.fields = fields_on_retry(engine, request, plan);
  return refreshed;
}

}  // namespace ctxvc::sources
