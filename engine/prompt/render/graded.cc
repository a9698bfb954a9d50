// The graded window: how the history is fitted under a policy that has one.

#include <algorithm>

#include "engine/prompt/render/history.h"
#include "engine/prompt/render/mentions.h"

namespace ctxvc::render {
namespace {

enum class Grade { kWhole, kResultsShortened, kShortened };

Run lay_as(const Turn& turn, Grade grade, const Grader& grader, const PartRenderer& part_renderer) {
  Run run;
  for (const PartRef& ref : turn.refs) {
    const bool is_result = ref.is(Part::Kind::kResult);
    const bool is_whole = grade == Grade::kWhole || (grade != Grade::kShortened && !is_result);
    run.add(ref.placed(is_whole ? part_renderer.piece(ref, kUncapped) : grader.shortened(ref)));
  }
  return run;
}

}  // namespace

History HistoryFitter::graded(size_t room, const Grader& grader) const {
  const Mentions mentions(thread_, grader, part_renderer_);
  // The entities of what is left out have first claim to half of what the current turn can spare.
  const size_t share = (room - std::min(room, least().tokens)) / 2;
  const auto reserve = [&](size_t age) { return std::min(share, mentions.tokens_from(age)); };

  Run current = current_within(room - reserve(1));
  const bool is_cut = current.dropped > 0 || std::ranges::any_of(current.items, [](const Item& it) {
                        return it.piece->is_partial;
                      });
  if (is_cut) current = current_within(room - reserve(0));
  const size_t for_current = is_cut ? mentions.tokens_from(0) - mentions.tokens_from(1) : 0;

  size_t tokens = current.tokens;
  Bulk bulk = current.bulk;
  std::vector<Run> turns;
  turns.push_back(std::move(current));
  const auto add = [&](const Turn& turn, Grade grade) {
    Run run = lay_as(turn, grade, grader, part_renderer_);
    const size_t note = std::min(share, mentions.tokens_from(turns.size() + 1) + for_current);
    // After an empty turn, a newer one starts the prompt, and may need an opener.
    const size_t opener = run.items.empty() ? part_renderer_.opener()->tokens : opener_tokens(run);
    if (tokens + run.tokens + opener + note > room || !(bulk + run.bulk).fits(bytes_max_))
      return false;
    tokens += run.tokens;
    bulk = bulk + run.bulk;
    turns.push_back(std::move(run));
    return true;
  };
  const policy::Window& window = grader.window();
  while (turns[0].dropped == 0 && turns.size() < window.whole + window.shortened) {
    const Turn* turn = thread_.turn(turns.size());
    if (turn == nullptr) break;
    const bool is_recent = turns.size() < window.whole;
    if (is_recent && (add(*turn, Grade::kWhole) || add(*turn, Grade::kResultsShortened))) continue;
    if (!add(*turn, Grade::kShortened)) break;
  }

  History history = join_after_cut(turns, room);
  const size_t taken = history.run.tokens + opener_tokens(history.run);
  RenderedPartPtr note =
      mentions.note(turns[0].items, turns.size(), history.dropped, room - std::min(room, taken));
  if (note && (bulk + note->bulk).fits(bytes_max_)) history.note = std::move(note);
  return history;
}

}  // namespace ctxvc::render
