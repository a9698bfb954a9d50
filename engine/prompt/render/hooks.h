#pragma once

#include <unordered_set>

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/prompt.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::render {

class PartRenderer;

// Facts that a prompt treats unlike the others. They belong to the reading's state or its
// ancestors'.
struct SpecialFacts {
  std::unordered_set<const Fact*> hidden;
  // A summary that stands for every message before the index `summarised_end`.
  const Fact* running_summary = nullptr;
  size_t summarised_end = 0;
};

// Where a module joins the making of prompts. Each is called under the lock of the context, and
// may be called for several contexts at once. So that `why` can make a prompt again, each answer
// must follow from the arguments alone.
class Hooks {
 public:
  using Lines = std::vector<std::string>;

  virtual ~Hooks() = default;

  virtual void mark_facts(const Reading&, const policy::Policy&, SpecialFacts&) const {}
  // The `status` attribute of a live fact. Empty for none.
  virtual std::string_view status_of(const Reading&, const std::string& /*key*/,
                                     const Fact&) const {
    return {};
  }
  // Both add whole elements to the notes. Hints come last, so they are the first to be left out.
  virtual void add_warnings(const Reading&, const policy::Policy&, Lines&) const {}
  virtual void add_hints(const Reading&, const policy::Policy&, const PartRenderer&, Lines&) const {
  }
  virtual void extend_lexicon(const Reading&, const policy::Policy&, entities::Lexicon&) const {}
};

}  // namespace ctxvc::render
