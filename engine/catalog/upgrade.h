#pragma once

#include "engine/engine.h"

namespace ctxvc {

// Brings the rows of a store that `open_format` has found to be of format 1 up to format 2. It
// changes no commit id. If it is cut short, the next start goes on with it.
void finish_upgrade(Engine& engine);

}  // namespace ctxvc
