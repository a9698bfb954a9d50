#pragma once

#include "engine/context/engine.h"

namespace ctxvc {

// Applies the passing of time to a branch: enforces the deadlines that have passed, and records the
// facts that have expired or faded. Adds the commits to the context's batch.
void tend_branch(Engine& engine, Context& context, const std::string& branch, Time now);

}  // namespace ctxvc
