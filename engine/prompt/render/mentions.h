#pragma once

#include "engine/prompt/render/grader.h"
#include "engine/prompt/render/thread.h"

namespace ctxvc::render {

// The entities of a thread's recent turns, for the note that stands for what is left out.
class Mentions {
 public:
  // Reads back a number of parts that follows from the budget. All must outlive it.
  Mentions(Thread& thread, const Grader& grader, const PartRenderer& part_renderer);

  // About what a note would take for those that only this turn and older ones have.
  size_t tokens_from(size_t age) const;

  // The note, with as many as fit of those that are neither in `current` nor in the older turns
  // below `age`: ids first, and then by their parts' scores. Null if none does.
  RenderedPartPtr note(std::span<const Item> current, size_t age, size_t dropped,
                       size_t room) const;

 private:
  struct Source {
    std::shared_ptr<const EntitySummary> entity_summary;
    size_t age;
    size_t message;
  };
  struct Pick {
    size_t source;
    const EntitySummary::Mention* mention;
  };

  std::vector<Pick> missing(std::span<const Item> current, size_t age) const;
  RenderedPartPtr write(std::vector<Pick> picks, size_t dropped) const;

  const PartRenderer& part_renderer_;
  std::vector<Source> sources_;  // Newest first.
  std::vector<size_t> tokens_from_;
};

}  // namespace ctxvc::render
