#pragma once

#include "engine/reading/reading.h"
#include "engine/render/prompt.h"
#include "engine/tokens/tokenizer.h"

namespace ctxvc::render {

// Throws kInvalid at a budget of zero.
void check(const Options& options);

// A pure function of its arguments, of what has been forgotten, and of the context's journal up to
// `journal`. Its cost follows the budget and the number of facts and system messages, not the
// length of the thread. Throws kInvalid if what must stay doesn't fit. Needs the context's lock.
// `fallback` is for `render_minimal`: an element that follows the system messages.
Prompt render(const Reading& reading, const policy::Policy& policy,
              std::vector<policy::Finding> warnings, Serial journal, const Options& options,
              const tokens::Tokenizer& tokenizer, std::string_view fallback = {});

}  // namespace ctxvc::render
