#pragma once

#include "engine/context/engine.h"
#include "engine/modules/rollouts/circuits.h"

namespace ctxvc::rollouts {

// Carries out a trip for one holder: a commit that withdraws the canary or pins the link, and an
// alert. Returns false, and writes nothing, if there is nothing to go back to.
bool fall_back(Engine& engine, const Circuits::Trip& trip, const ContextId& holder);

}  // namespace ctxvc::rollouts
