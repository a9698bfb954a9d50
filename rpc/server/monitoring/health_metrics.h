#pragma once

#include "engine/engine.h"
#include "rpc/server/monitoring/exposition.h"

namespace ctxvc {

// Adds what the watchman last found, and the counts of alerts. Reads only memory.
void expose_health(Tallies& tallies, Exposition& page);

}  // namespace ctxvc
