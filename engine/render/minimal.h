#pragma once

#include "engine/reading/reading.h"
#include "engine/render/prompt.h"

namespace ctxvc::render {

// The prompt for a red state while the breaker is open: the messages, and the policy's minimal
// template in place of every fact. Throws kInvalid if the policy has none, and as `render` does.
Prompt render_minimal(Engine& engine, const Reading& reading, const policy::Policy& policy,
                      const Options& options);

}  // namespace ctxvc::render
