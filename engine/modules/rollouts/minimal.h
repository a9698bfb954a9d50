#pragma once

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/prompt.h"
#include "engine/prompt/render/render.h"

namespace ctxvc::rollouts {

// The prompt for a red state while the breaker is open: the messages, and the policy's minimal
// template in place of every fact. Throws kInvalid if the policy has none, and as any render does.
render::Prompt render_minimal(Engine& engine, const render::Renderer& renderer,
                              const Reading& reading, const policy::Policy& policy,
                              const render::Options& options);

}  // namespace ctxvc::rollouts
