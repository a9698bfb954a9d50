#include "engine/modules/rollouts/breaker.h"

#include <algorithm>

namespace ctxvc::rollouts {

namespace {

using Kind = CircuitId::Kind;

ContextId scope_of(const ResolvedLink& resolved) {
  return resolved.is_shared ? resolved.holder : ContextId();
}

uint64_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

// The circuit of a link. A link of a shared context keeps its circuit when it is pointed at another
// revision, so that the circuit remembers the last good one.
CircuitId link_circuit(const ResolvedLink& resolved) {
  if (!resolved.is_shared) return {Kind::kOwnLink, resolved.parent, {}, hash_of(resolved.link.rev)};
  return {Kind::kSharedLink, resolved.parent, resolved.holder,
          hash_of(resolved.branch.empty() ? kMainBranch : resolved.branch)};
}

// The ancestor whose policy is in force. Null unless the policy is inherited.
const Ancestor* policy_owner(const Reading& reading) {
  if (reading.state().document(Document::kPolicy) != ValueId::kNone) return nullptr;
  for (const Ancestor& ancestor : reading.ancestors()) {
    if (ancestor.version->state.document(Document::kPolicy) != ValueId::kNone) return &ancestor;
  }
  return nullptr;
}

// Whether the reader's ancestor `child` is `other`, or inherits from it.
bool leads_to(const Reading& reading, const ContextId& child, const ContextId& other) {
  const auto goes_on = [&](const ResolvedLink& resolved) {
    return resolved.holder == child && leads_to(reading, resolved.parent, other);
  };
  if (child == other || std::ranges::any_of(resolved_links_of(reading), goes_on)) return true;
  // Ancestors that are reached through a tag have no resolved links, so check the pins too.
  const Ancestor& ancestor = *std::ranges::find(reading.ancestors(), child, &Ancestor::id);
  const State& state = ancestor.version->state;
  if (state.document(Document::kPins) == ValueId::kNone) return false;
  std::vector<Pin> pins;
  ancestor.borrow([&](Context& it) { pins = pins_of(it, state); });
  return std::ranges::count(pins, other, &Pin::context) > 0;
}

// Whether the reader uses the policy of the link's holder. A child may set a policy of its own, but
// that must not decide what happens to the holder's other children.
bool is_under_holders_policy(const Reading& reading, const ResolvedLink& resolved) {
  if (resolved.holder == reading.context().id()) return true;
  const Ancestor* owner = policy_owner(reading);
  return owner != nullptr && leads_to(reading, resolved.holder, owner->id);
}

CircuitId with_settings(CircuitId id, const policy::Breaker& rules) {
  if (id.scope != ContextId()) return id;
  id.settings = {rules.red_percent, rules.span, rules.min_samples, rules.min_contexts};
  return id;
}

}  // namespace

std::span<const ResolvedLink> resolved_links_of(const Reading& reading) {
  return reading.lineage() ? std::span(reading.lineage()->resolved_links)
                           : std::span<const ResolvedLink>();
}

RolloutId rollout_of(const ResolvedLink& resolved) {
  return RolloutId::of(resolved.link, resolved.parent, scope_of(resolved));
}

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
  for (const ResolvedLink& resolved : resolved_links_of(reading)) {
    if (!resolved.serves_canary()) continue;
    is_on_canary = true;
    const RolloutId id = rollout_of(resolved);
    circuits.add(
        with_settings({Kind::kCanary, id.parent, id.scope, id.tag}, rules),
        is_under_holders_policy(reading, resolved) ? &rules : nullptr,
        {reader, resolved.holder, resolved.link.canary, resolved.commit, is_red, now, name});
  }
  // A reader on a canary counts only for the canary, not for its other links or its policy.
  if (is_on_canary || !given) return;
  for (const ResolvedLink& resolved : resolved_links_of(reading)) {
    if (!is_under_holders_policy(reading, resolved)) continue;
    circuits.add(with_settings(link_circuit(resolved), rules), &rules,
                 {reader, resolved.holder, resolved.link.rev, resolved.commit, is_red, now, name});
  }
  const CircuitId id = policy_circuit(reading);
  circuits.add(id, &rules,
               {reader, id.scope == ContextId() ? reader : id.scope, {}, {}, is_red, now, name});
}

}  // namespace ctxvc::rollouts
