#pragma once

#include "engine/modules/rollouts/circuits.h"
#include "engine/modules/rollouts/counts.h"

namespace ctxvc::rollouts {

// The rollouts module's counts and the breaker's state. Thread-safe.
struct Metrics {
  CountStore count_store;
  Circuits circuits;
};

}  // namespace ctxvc::rollouts
