#pragma once

#include <map>
#include <set>

#include "engine/context/engine.h"
#include "engine/prompt/search/embedding.h"

// Gives one context its embeddings, a step at a time. A step says which texts it wants, and a later
// step takes their embeddings. They are matched by the text itself, so whatever is written or
// forgotten in between, no value gets the embedding of something that it doesn't say.
namespace ctxvc::embeddings {

// By text. One with no numbers stands for a text that the model refuses.
using Known = std::map<std::string, search::Embedding, std::less<>>;

struct Step {
  search::ModelId model{};
  bool is_callers = false;  // As in `derived::VectorProgress`.
  size_t texts_max = 0;     // It stops at the first value that takes it to this many or more.
};

struct Wanted {
  std::set<std::string> texts;  // Masked.
  bool is_done = false;         // Otherwise take another step, even if no text is wanted.
};

// Whether a step would have nothing to do. It needs no lock.
bool is_done(const Context& context, const Step& step);

// Saves the embeddings in `known` that the context lacks. It holds the lock only for a bounded
// amount of work.
Wanted take_step(Engine& engine, Transaction& transaction, const Step& step, const Known& known);

}  // namespace ctxvc::embeddings
