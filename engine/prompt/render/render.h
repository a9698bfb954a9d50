#pragma once

#include "engine/prompt/render/hooks.h"
#include "engine/prompt/search/index_cache.h"
#include "engine/text/tokenizer/tokenizer.h"

namespace ctxvc::render {

// Throws kInvalid at a budget of zero.
void check(const Options& options);

// Thread-safe once the modules have been added.
struct Renderer {
  // Given `options.recalled`, it is a pure function of its arguments, of what has been forgotten,
  // and of the context's journal up to `journal`. Its cost follows the budget, the number of facts
  // and system messages, and how many messages share a word with the newest. Throws kInvalid if
  // what must stay doesn't fit. Needs the context's lock. `fallback`, if given, is an element that
  // follows the system messages.
  Prompt render(const Reading& reading, const policy::Policy& policy,
                std::vector<policy::Finding> warnings, Serial journal, const Options& options,
                std::string_view fallback = {}) const;

  // The ids and names that are particular to this context's application.
  entities::Lexicon lexicon(const Reading& reading, const policy::Policy& policy) const;

  tokenizer::Tokenizer tokenizer;
  search::IndexCache* indexes;
  std::vector<const Hooks*> hooks;
};

}  // namespace ctxvc::render
