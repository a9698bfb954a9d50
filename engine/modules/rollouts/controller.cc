#include "engine/modules/rollouts/controller.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "engine/modules/rollouts/fallback.h"
#include "engine/repository/catalog/child_index.h"

namespace ctxvc::rollouts {
namespace {

using Kind = CircuitId::Kind;

constexpr size_t kCheckedPerSaveMax = 64;

bool holds(Engine& engine, const ContextId& holder, const RolloutId& id) {
  const std::optional<Transaction> transaction = engine.repository.open(holder);
  if (!transaction) return false;
  Context& context = **transaction;
  for (const Ref& branch : (*transaction)->branches(transaction->now())) {
    for (const Link& link : links_of(context, context.version(branch.head)->state)) {
      if (rollout_of(engine, holder, context.is_inherited(), link) == id) return true;
    }
  }
  return false;
}

// The prefixes of all tokens, each of which is a tenant. Read-only tokens count too, since they
// decide how often a red state is validated.
std::vector<std::string> scopes_of_tokens(Engine& engine) {
  std::set<std::string> scopes;
  for (Grant& grant : engine.repository.access_tokens().list()) {
    if (!grant.prefix.empty()) scopes.insert(std::move(grant.prefix));
  }
  return {scopes.begin(), scopes.end()};
}

bool links_to(const Transaction& child, std::string_view parent) {
  return std::ranges::any_of(child->branches(child.now()), [&](const Ref& branch) {
    return std::ranges::count(links_of(*child, child->version(branch.head)->state), parent,
                              &Link::context) > 0;
  });
}

// The longest prefix that covers each context that inherits from `holder` and has no children
// itself. It is read from the store, because the record of recent readers is lost at a restart.
std::optional<std::string> audience_of(Engine& engine, const ContextId& holder) {
  std::optional<std::string> common;
  std::set<ContextId> seen = {holder};
  for (std::vector<ContextId> parents = {holder}; !parents.empty() && common != "";) {
    const ContextId parent = parents.back();
    parents.pop_back();
    const auto above = engine.repository.summary_of(parent);
    if (!above) continue;
    for (const ContextId& id : engine.repository.children().of(above->name, parent)) {
      const auto summary = seen.contains(id) ? std::nullopt : engine.repository.summary_of(id);
      if (!summary || (!summary->is_inherited && common && covers(*common, summary->name)))
        continue;
      const std::optional<Transaction> child = engine.repository.open(id);
      if (!child || !links_to(*child, above->name)) continue;
      seen.insert(id);
      if (summary->is_inherited) {
        parents.push_back(id);
        continue;
      }
      if (!common) common = summary->name;
      while (!covers(*common, summary->name)) {
        const size_t slash = common->rfind('/');
        common->resize(slash == std::string::npos ? 0 : slash);
      }
    }
  }
  return common;
}

std::string_view deed_of(Kind kind) {
  if (kind == Kind::kCanary) return "withdrew a canary";
  return kind == Kind::kPolicy ? "opened, with no version to go back to," : "pinned a link back";
}

}  // namespace

std::optional<RolloutId> rollout_of(Engine& engine, const ContextId& holder, bool is_shared,
                                    const Link& link) {
  const auto parent =
      link.canary.empty() ? std::nullopt : engine.repository.names().find(link.context);
  if (!parent) return std::nullopt;
  return RolloutId::of(link, *parent, is_shared ? holder : ContextId());
}

void drop_if_over(Engine& engine, CountStore& count_store, const RolloutId& id) {
  try {
    const std::vector<ContextId> holders = count_store.read(id).holders;
    const auto has_it = [&](const ContextId& holder) { return holds(engine, holder, id); };
    if (!holders.empty() && std::none_of(holders.rbegin(), holders.rend(), has_it))
      count_store.remove(id);
  } catch (const Error&) {
    // The commit that ended the rollout stands. The controller will delete the counts later.
  }
}

void RolloutController::fall_back_all(const Circuits::Trip& trip) {
  size_t done = 0;
  for (const ContextId& holder : trip.holders) {
    try {
      engine_.repository.retrying([&] { done += raw(fall_back(engine_, trip, holder)); });
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnavailable) throw;
      warn_("the breaker could not fall back in a context; run `verify`");
    }
  }
  Circuits& circuits = metrics_.circuits;
  if (done == 0) return circuits.postpone(trip.id);
  circuits.open(trip);
  if (trip.id.kind == Kind::kCanary)
    drop_if_over(engine_, metrics_.count_store, {trip.id.parent, trip.id.scope, trip.id.tag});
  engine_.repository.sync();
  warn_(fmt::format("too many validations were red: the breaker {} in {}; `audit` has the alert",
                    deed_of(trip.id.kind),
                    done == 1 ? "1 context" : fmt::format("{} contexts", done)));
}

void RolloutController::step() {
  const Time now = engine_.repository.clock().now();
  const std::vector<CircuitId> due = metrics_.circuits.review(now);
  const auto scopes = due.empty() ? std::vector<std::string>() : scopes_of_tokens(engine_);
  for (const CircuitId& id : due) {
    const bool has_tenants = !scopes.empty() && id.scope != ContextId();
    const auto audience = has_tenants ? audience_of(engine_, id.scope) : std::nullopt;
    if (const auto trip = metrics_.circuits.trip(id, now, scopes, audience)) fall_back_all(*trip);
  }

  if (saved_at_ <= now && now < saved_at_ + kSaveEvery) return;
  saved_at_ = now;
  if (metrics_.count_store.save()) engine_.repository.sync();
  const std::vector<RolloutId> ids = metrics_.count_store.list(checked_, kCheckedPerSaveMax);
  checked_ = ids.size() == kCheckedPerSaveMax ? ids.back() : RolloutId();
  for (const RolloutId& id : ids) drop_if_over(engine_, metrics_.count_store, id);
}

void RolloutController::finish() {
  try {
    if (metrics_.count_store.save()) engine_.repository.sync();
  } catch (const Error&) {
    warn_("the latest counts of rollouts could not be saved");
  }
}

}  // namespace ctxvc::rollouts
