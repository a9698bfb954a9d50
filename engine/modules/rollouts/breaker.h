#pragma once

#include "engine/context/reading/reading.h"
#include "engine/modules/rollouts/circuits.h"
#include "engine/modules/rollouts/counts.h"

namespace ctxvc::rollouts {

// Decides which of the breaker's circuits a validation counts for.

// The links that led to the reading's ancestors.
std::span<const ResolvedLink> resolved_links_of(const Reading& reading);
RolloutId rollout_of(const ResolvedLink& resolved);

// The circuit whose opening makes the reading's policy serve its minimal template.
CircuitId policy_circuit(const Reading& reading);
void feed_breaker(Circuits& circuits, const Reading& reading, const policy::Policy& policy,
                  bool is_red);

}  // namespace ctxvc::rollouts
