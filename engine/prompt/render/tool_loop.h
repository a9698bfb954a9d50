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
                            const Options& options, Composer& composer);

// What the prompt before the current turn's latest step recalled, if the turn goes on and that
// step's receipt lists anything. Later steps keep to it.
std::optional<Recollection> recalled_earlier_in_turn(const Reading& now);

}  // namespace ctxvc::render
