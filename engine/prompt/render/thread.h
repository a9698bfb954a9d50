#pragma once

#include <deque>
#include <unordered_set>

#include "engine/prompt/render/part_renderer.h"
#include "engine/repository/objects/state.h"

namespace ctxvc::render {

// Messages that stay or go together: from one user's message to the next. Where there is no user's
// message, it is a message with the reasoning before it and the results after it.
struct Turn {
  std::vector<PartRef> refs;  // In the order of `Item`s.
  size_t first = 0;           // The index of its first message.
  size_t summarised = 0;      // How many of its messages a summary stands for.
  // How good a place its end is to cut the history. It never changes, and between two turns of
  // one rank there is always one of a higher.
  int rank = 0;
  // The index of its last message that answers a call from before the latest step, if any does.
  std::optional<size_t> late_result;

  // The index in `refs` of the start of each step: a reply of the model's, with the results after
  // it.
  std::vector<size_t> steps() const;
};

// A state's messages as turns, which are read from the newest back and only when asked for.
class Thread {
 public:
  // `covered` are the messages that summaries stand for. The state and the part renderer must
  // outlive it. Reasoning that is bound to its prefix is left out, except in the current turn if
  // `keeps_bound_reasoning`.
  Thread(const State& state, uint64_t turn, const PartRenderer& part_renderer,
         std::unordered_set<ValueId> covered, bool keeps_bound_reasoning);

  bool has_user() const { return has_user_; }

  // The system messages, each text once, where it came last.
  std::vector<PartRef> system() const;

  // The current turn is number 0, and is always there. Null if there is no such turn, or if it has
  // too many messages for the budget.
  const Turn* turn(size_t age);

  // How many messages come before the turn, other than system messages.
  size_t messages_before(const Turn& turn) const;

 private:
  const State::Messages::Entry& at(size_t index) const { return state_.messages().at_index(index); }
  std::optional<size_t> user_before(size_t end, size_t distance_max) const;
  std::optional<size_t> step_before(size_t end) const;
  bool starts_turn(size_t index) const;
  size_t with_retrieved_before(size_t first) const;
  Turn read(size_t first, size_t end, const std::function<bool(const Part&)>& is_left_out) const;
  void leave_out_covered(std::vector<PartRef>& messages) const;

  const State& state_;
  const PartRenderer& part_renderer_;
  std::unordered_set<ValueId> covered_;
  bool has_user_ = false;
  std::deque<Turn> turns_;
};

}  // namespace ctxvc::render
