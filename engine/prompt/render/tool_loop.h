#pragma once

#include "engine/prompt/render/composition.h"

namespace ctxvc::render {

// Keeps a prompt append-only while the model calls tools. Providers cache by prefix, and Anthropic
// takes signed reasoning back only if all that came before it is unchanged.
//
// A render keeps no state, so this works out from history what the prompt before each step was. It
// starts with the prompt that the turn began with, and adds each step and what changed in the facts
// meanwhile. Where that doesn't fit, or the earlier messages, the tools or the policy have changed,
// it starts afresh from that step. The results are cached with the steps' messages.
//
// `composer` is for `now`. Throws kInvalid if what must stay doesn't fit.
Composition compose_in_loop(const Renderer& renderer, const Reading& now,
                            const policy::Policy& policy, const PartRenderer& part_renderer,
                            Composer& composer);

}  // namespace ctxvc::render
