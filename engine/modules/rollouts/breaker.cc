#include "engine/modules/rollouts/breaker.h"

#include <algorithm>

namespace ctxvc::rollouts {

namespace {

using Kind = CircuitId::Kind;

ContextId scope_of(const Hop& hop) { return hop.is_shared ? hop.holder : ContextId(); }

uint64_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

// A shared link keeps its circuit when it is pointed elsewhere, and so knows what was good before.
CircuitId link_circuit(const Hop& hop) {
  if (!hop.is_shared) return {Kind::kOwnLink, hop.parent, {}, hash_of(hop.link.rev)};
  return {Kind::kSharedLink, hop.parent, hop.holder,
          hash_of(hop.branch.empty() ? kMainBranch : hop.branch)};
}

// Null unless the policy is inherited.
const Ancestor* policy_owner(const Reading& reading) {
  if (reading.state().document(Document::kPolicy) != ValueId::kNone) return nullptr;
  for (const Ancestor& ancestor : reading.ancestors()) {
    if (ancestor.version->state.document(Document::kPolicy) != ValueId::kNone) return &ancestor;
  }
  return nullptr;
}

// Whether the reader's ancestor `heir` is `other`, or inherits from it.
bool leads_to(const Reading& reading, const ContextId& heir, const ContextId& other) {
  const auto goes_on = [&](const Hop& hop) {
    return hop.holder == heir && leads_to(reading, hop.parent, other);
  };
  if (heir == other || std::ranges::any_of(hops_of(reading), goes_on)) return true;
  // What lies behind a tag makes no hop.
  const Ancestor& ancestor = *std::ranges::find(reading.ancestors(), heir, &Ancestor::id);
  const State& state = ancestor.version->state;
  if (state.document(Document::kPins) == ValueId::kNone) return false;
  std::vector<Pin> pins;
  ancestor.borrow([&](Context& it) { pins = pins_of(it, state); });
  return std::ranges::count(pins, other, &Pin::context) > 0;
}

// An heir may set a policy of its own, but that must not decide what happens to the others.
bool is_under_holders_policy(const Reading& reading, const Hop& hop) {
  if (hop.holder == reading.context().id()) return true;
  const Ancestor* owner = policy_owner(reading);
  return owner != nullptr && leads_to(reading, hop.holder, owner->id);
}

CircuitId with_settings(CircuitId id, const policy::Breaker& rules) {
  if (id.scope != ContextId()) return id;
  id.settings = {rules.red_percent, rules.span, rules.min_samples, rules.min_contexts};
  return id;
}

}  // namespace

std::span<const Hop> hops_of(const Reading& reading) {
  return reading.lineage() ? std::span(reading.lineage()->hops) : std::span<const Hop>();
}

RolloutId rollout_of(const Hop& hop) { return RolloutId::of(hop.link, hop.parent, scope_of(hop)); }

// Conversations that each have a copy of one policy share a circuit, if they are under one prefix.
CircuitId policy_circuit(const Reading& reading) {
  if (const Ancestor* owner = policy_owner(reading)) return {Kind::kPolicy, {}, owner->id};
  const Context& context = reading.context();
  if (context.is_inherited()) return {Kind::kPolicy, {}, context.id()};
  const std::string_view name = context.name();
  return {Kind::kPolicy,
          {},
          {},
          hash_of(reading.policy_text()) ^ hash_of(name.substr(0, name.rfind('/') + 1))};
}

void feed_breaker(Circuits& circuits, const Reading& reading, const policy::Policy& policy,
                  bool is_red) {
  const ContextId& reader = reading.context().id();
  const std::string& name = reading.context().name();
  const Time now = reading.moment().time;
  const auto given = policy.sections.find<policy::Breaker>();
  const policy::Breaker defaults;
  const policy::Breaker& rules = given ? *given : defaults;
  bool is_on_canary = false;
  for (const Hop& hop : hops_of(reading)) {
    if (!hop.serves_canary()) continue;
    is_on_canary = true;
    const RolloutId id = rollout_of(hop);
    circuits.add(with_settings({Kind::kCanary, id.parent, id.scope, id.tag}, rules),
                 is_under_holders_policy(reading, hop) ? &rules : nullptr,
                 {reader, hop.holder, hop.link.canary, hop.commit, is_red, now, name});
  }
  // What happens on a canary says nothing against the rest.
  if (is_on_canary || !given) return;
  for (const Hop& hop : hops_of(reading)) {
    if (!is_under_holders_policy(reading, hop)) continue;
    circuits.add(with_settings(link_circuit(hop), rules), &rules,
                 {reader, hop.holder, hop.link.rev, hop.commit, is_red, now, name});
  }
  const CircuitId id = policy_circuit(reading);
  circuits.add(id, &rules,
               {reader, id.scope == ContextId() ? reader : id.scope, {}, {}, is_red, now, name});
}

}  // namespace ctxvc::rollouts
