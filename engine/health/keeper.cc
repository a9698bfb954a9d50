#include "engine/health/keeper.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "engine/catalog/heirs.h"
#include "engine/health/fallback.h"
#include "engine/history/keys.h"

namespace ctxvc::health {
namespace {

using Kind = CircuitId::Kind;

constexpr size_t kCheckedPerSaveMax = 64;

bool holds(Engine& engine, const ContextId& holder, const RolloutId& id) {
  const std::optional<Handle> handle = engine.open(holder);
  if (!handle) return false;
  Context& context = **handle;
  for (const Ref& branch : branches_of(*handle)) {
    for (const Link& link : links_of(context, context.version(branch.head)->state)) {
      if (rollout_of(engine, context, link) == id) return true;
    }
  }
  return false;
}

// Those that only read count too, since they choose how often a red state is validated.
std::vector<std::string> scopes_of_tokens(Engine& engine) {
  std::set<std::string> scopes;
  for (Grant& grant : engine.access_tokens().list()) {
    if (!grant.prefix.empty()) scopes.insert(std::move(grant.prefix));
  }
  return {scopes.begin(), scopes.end()};
}

bool links_to(const Handle& heir, std::string_view parent) {
  return std::ranges::any_of(branches_of(heir), [&](const Ref& branch) {
    return std::ranges::count(links_of(*heir, heir->version(branch.head)->state), parent,
                              &Link::context) > 0;
  });
}

// The longest prefix that covers each context that inherits from `holder` and has no heirs itself.
// It comes from the store, since who has read lately is lost at a restart.
std::optional<std::string> audience_of(Engine& engine, const ContextId& holder) {
  const auto header_of = [&](const ContextId& id) -> std::optional<Header> {
    const auto row = engine.store().get(keys::of(id, keys::Row::kHeader));
    return row ? std::optional(Header::decode(*row)) : std::nullopt;
  };
  std::optional<std::string> common;
  std::set<ContextId> seen = {holder};
  for (std::vector<ContextId> parents = {holder}; !parents.empty() && common != "";) {
    const ContextId parent = parents.back();
    parents.pop_back();
    const std::optional<Header> above = header_of(parent);
    if (!above) continue;
    for (const ContextId& id : Heirs(engine.store(), engine.names()).of(above->name, parent)) {
      const std::optional<Header> header = seen.contains(id) ? std::nullopt : header_of(id);
      if (!header || (!header->is_inherited && common && covers(*common, header->name))) continue;
      const std::optional<Handle> heir = engine.open(id);
      if (!heir || !links_to(*heir, above->name)) continue;
      seen.insert(id);
      if (header->is_inherited) {
        parents.push_back(id);
        continue;
      }
      if (!common) common = header->name;
      while (!covers(*common, header->name)) {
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

std::vector<Ref> branches_of(const Handle& handle) {
  std::vector<Ref> branches;
  for (const auto& [name, ref] : handle->refs()) {
    if (ref.kind == RefKind::kBranch && handle.now() < ref.lease.expires_at())
      branches.push_back(ref);
  }
  std::ranges::sort(branches, {}, &Ref::head);  // Each state is then a short replay from the last.
  return branches;
}

std::optional<RolloutId> rollout_of(Engine& engine, const Context& holder, const Link& link) {
  const auto parent = link.canary.empty() ? std::nullopt : engine.names().find(link.context);
  if (!parent) return std::nullopt;
  return RolloutId::of(link, *parent, holder.header().is_inherited ? holder.id() : ContextId());
}

void drop_if_over(Engine& engine, const RolloutId& id) {
  Ledger& ledger = engine.tallies().ledger;
  try {
    const std::vector<ContextId> holders = ledger.read(engine.store(), id).holders;
    const auto has_it = [&](const ContextId& holder) { return holds(engine, holder, id); };
    if (!holders.empty() && std::none_of(holders.rbegin(), holders.rend(), has_it))
      ledger.remove(engine.store(), id);
  } catch (const Error&) {
    // The commit that ended it stands, and the keeper comes back to its counts.
  }
}

void Keeper::handle(const Circuits::Trip& trip) {
  size_t done = 0;
  for (const ContextId& holder : trip.holders) {
    try {
      engine_.retrying([&] { done += raw(fall_back(engine_, trip, holder)); });
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnavailable) throw;
      warn_("the breaker could not fall back in a context; run `ctxvc verify`");
    }
  }
  Circuits& circuits = engine_.tallies().circuits;
  if (done == 0) return circuits.postpone(trip.id);
  circuits.open(trip);
  if (trip.id.kind == Kind::kCanary)
    drop_if_over(engine_, {trip.id.parent, trip.id.scope, trip.id.tag});
  engine_.store().sync();
  warn_(fmt::format(
      "too many validations were red: the breaker {} in {}; `ctxvc audit` has the alert",
      deed_of(trip.id.kind), done == 1 ? "1 context" : fmt::format("{} contexts", done)));
}

void Keeper::step() {
  Tallies& tallies = engine_.tallies();
  const Time now = engine_.clock().now();
  const std::vector<CircuitId> due = tallies.circuits.review(now);
  const auto scopes = due.empty() ? std::vector<std::string>() : scopes_of_tokens(engine_);
  for (const CircuitId& id : due) {
    const bool has_tenants = !scopes.empty() && id.scope != ContextId();
    const auto audience = has_tenants ? audience_of(engine_, id.scope) : std::nullopt;
    if (const auto trip = tallies.circuits.trip(id, now, scopes, audience)) handle(*trip);
  }

  if (saved_at_ <= now && now < saved_at_ + kSaveEvery) return;
  saved_at_ = now;
  if (tallies.ledger.save(engine_.store())) engine_.store().sync();
  const std::vector<RolloutId> ids = Ledger::list(engine_.store(), checked_, kCheckedPerSaveMax);
  checked_ = ids.size() == kCheckedPerSaveMax ? ids.back() : RolloutId();
  for (const RolloutId& id : ids) drop_if_over(engine_, id);
}

void Keeper::finish() {
  try {
    if (engine_.tallies().ledger.save(engine_.store())) engine_.store().sync();
  } catch (const Error&) {
    warn_("the latest counts of rollouts could not be saved");
  }
}

}  // namespace ctxvc::health
