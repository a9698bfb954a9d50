#pragma once

#include "engine/prompt/render/thread.h"

// Which turns go into the room that history has, and in what form.
namespace ctxvc::render {

class Grader;

struct History {
  Run run;
  size_t current_turn = 0;       // Where it starts in `run`.
  size_t dropped = 0;            // Messages before the cut, and those of steps left out.
  size_t dropped_from_turn = 0;  // The latter alone.
  size_t summarised = 0;
  RenderedPartPtr note;  // Of the dropped ones, if there are any and it has room.
};

class HistoryFitter {
 public:
  // Both must outlive it. `bytes_max` bounds the history's text and attachments.
  HistoryFitter(Thread& thread, const PartRenderer& part_renderer, size_t bytes_max)
      : thread_(thread), part_renderer_(part_renderer), bytes_max_(bytes_max) {}

  // The current turn at its smallest: the user's message and the steps that must stay, with an
  // opener if it needs one.
  Run least() const;
  // Every turn as it is stored, if that fits.
  std::optional<History> whole(size_t room) const;
  // Shortens results, then drops old turns, and then the current one's oldest steps. `least` must
  // fit the room.
  History fit(size_t room) const;
  // Instead of `fit`: the newest turns whole, the next shortened, and the rest as their entities.
  History graded(size_t room, const Grader& grader) const;
  // Whether a prompt that starts with this run needs a user's message before it, and its cost.
  bool needs_opener(const Run& first) const;
  size_t opener_tokens(const Run& first) const;

 private:
  // The tokens that a result or an attachment may take.
  struct Caps {
    size_t earlier;
    size_t newest;            // In the turn's last exchange, which the model has yet to see.
    size_t text = kUncapped;  // For what a user or the model said.
  };

  // The indexes of a turn's refs that are left out.
  struct Gap {
    size_t begin;
    size_t end;
  };

  Run lay(const Turn& turn, Caps caps, Gap gap = {0, 0}) const;
  // The current turn with as many of its newest steps as fit, and at least one.
  Run newest_steps(Caps caps, size_t room) const;
  Run current_within(size_t room) const;
  // The current turn, and as many before it as fit, newest first.
  std::vector<Run> newest_turns(Run current, size_t cap, size_t room) const;
  // Adds the next older turn in a shorter form, if the room would be more than half empty.
  void fill_up(std::vector<Run>& turns, size_t room) const;
  size_t turns_to_keep(const std::vector<Run>& turns, size_t room) const;
  // The same as `join`, with a note of the messages that are left out if there is room.
  History join_after_cut(std::span<const Run> turns, size_t room) const;
  History join(std::span<const Run> turns) const;
  bool is_all(const std::vector<Run>& turns, size_t room) const;
  bool fits(const Run& run, size_t room) const;
  RenderedPartPtr note(size_t dropped) const;
  size_t cap_of_old_results() const;

  Thread& thread_;
  const PartRenderer& part_renderer_;
  size_t bytes_max_;
};

}  // namespace ctxvc::render
