#include "engine/prompt/render/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <unordered_set>

namespace ctxvc::render {
namespace {

constexpr size_t kResultTokensMin = 16;

// A turn with no step has an empty one at its end.
std::vector<size_t> steps_of(const Turn& turn) {
  std::vector<size_t> steps = turn.steps();
  if (steps.empty()) steps.push_back(turn.refs.size());
  return steps;
}

// Where the last exchange starts: the last run of results, or a user's last word.
size_t newest_exchange(const Turn& turn) {
  const auto is_models = std::mem_fn(&PartRef::is_models);
  const auto last = std::find_if_not(turn.refs.rbegin(), turn.refs.rend(), is_models);
  return turn.refs.rend() - std::find_if(last, turn.refs.rend(), is_models);
}

}  // namespace

Run HistoryFitter::lay(const Turn& turn, Caps caps, Gap gap) const {
  const size_t newest = newest_exchange(turn);
  Run run;
  run.items.reserve(turn.refs.size());
  for (size_t i = 0; i < turn.refs.size(); ++i) {
    if (gap.begin <= i && i < gap.end) continue;
    const PartRef& ref = turn.refs[i];
    run.add(
        ref.placed(part_renderer_.piece(ref, i < newest ? caps.earlier : caps.newest, caps.text)));
  }
  return run;
}

bool HistoryFitter::needs_opener(const Run& first) const {
  const Writer& writer = part_renderer_.writer();
  const RenderedPart* start = first.first_sent();
  if (start == nullptr) return writer.is_framed;
  if (start->speaker != Speaker::kAssistant) return false;
  // Qwen's chat template refuses a conversation that has no user's message at all.
  const auto is_users = [](const Item& it) { return it.piece->speaker == Speaker::kUser; };
  return writer.has_user_at_both_ends ||
         (writer.format == Format::kOpenai && std::ranges::none_of(first.items, is_users));
}

size_t HistoryFitter::opener_tokens(const Run& first) const {
  return needs_opener(first) ? part_renderer_.opener()->tokens : 0;
}

bool HistoryFitter::fits(const Run& run, size_t room) const {
  return run.tokens + opener_tokens(run) <= room && run.bulk.fits(bytes_max_);
}

Run HistoryFitter::least() const {
  const Turn& turn = *thread_.turn(0);
  const std::vector<size_t> steps = steps_of(turn);
  Run run = lay(turn, {kResultTokensMin, kResultTokensMin}, {steps.front(), steps.back()});
  run.tokens += opener_tokens(run);
  return run;
}

// Caps follow from the budget, not from the room, so that a result reads the same on later turns.
size_t HistoryFitter::cap_of_old_results() const {
  return std::max(
      std::min(part_renderer_.rules().result_tokens.value_or(part_renderer_.budget() / 8),
               part_renderer_.budget()),
      kResultTokensMin);
}

Run HistoryFitter::newest_steps(Caps caps, size_t room) const {
  const Turn& turn = *thread_.turn(0);
  const std::vector<size_t> steps = steps_of(turn);
  room -= std::min(room, note(turn.first + turn.refs.size())->tokens);
  size_t first = std::partition_point(steps.begin(), steps.end() - 1,
                                      [&](size_t step) {
                                        return !fits(lay(turn, caps, {steps.front(), step}), room);
                                      }) -
                 steps.begin();
  // A round cut lasts for several steps, and so does the prompt's start.
  const size_t stride = std::bit_floor(std::max<size_t>((steps.size() - first) / 4, 1));
  first = (first + stride - 1) / stride * stride;

  Run run = lay(turn, caps, {steps.front(), steps[first]});
  std::unordered_set<size_t> dropped;
  for (size_t i = steps.front(); i < steps[first]; ++i) dropped.insert(turn.refs[i].message);
  dropped.erase(Item::kOurs);
  for (const Item& item : run.items) dropped.erase(item.message);
  run.dropped = dropped.size();
  return run;
}

Run HistoryFitter::current_within(size_t room) const {
  const size_t most = std::max(part_renderer_.budget() / 2, cap_of_old_results());
  for (Caps caps{most, most};;) {
    Run run = lay(*thread_.turn(0), caps);
    // Old steps go before the result that the model has yet to see gets less than an old one may.
    if (!fits(run, room) && caps.earlier == kResultTokensMin &&
        caps.newest <= cap_of_old_results()) {
      run = newest_steps(caps, room);
    }
    if (fits(run, room) || std::max(caps.earlier, caps.newest) == kResultTokensMin) return run;
    if (caps.earlier > kResultTokensMin) {
      caps.earlier = std::max(caps.earlier / 2, kResultTokensMin);
    } else {
      caps.newest = std::max(caps.newest * 3 / 4, kResultTokensMin);
    }
  }
}

std::vector<Run> HistoryFitter::newest_turns(Run current, size_t cap, size_t room) const {
  size_t tokens = current.tokens;
  Bulk bulk = current.bulk;
  std::vector<Run> turns;
  turns.push_back(std::move(current));
  while (const Turn* turn = thread_.turn(turns.size())) {
    Run run = lay(*turn, {cap, cap});
    tokens += run.tokens;
    bulk = bulk + run.bulk;
    if (tokens > room || !bulk.fits(bytes_max_)) break;
    turns.push_back(std::move(run));
  }
  return turns;
}

void HistoryFitter::fill_up(std::vector<Run>& turns, size_t room) const {
  const Turn* turn = thread_.turn(turns.size());
  if (turn == nullptr) return;
  const Run kept = join(turns).run;
  const size_t taken = kept.tokens + note(thread_.turn(0)->first)->tokens;
  if (taken * 2 > room) return;
  const auto capped = [&](size_t cap) {
    const size_t result_cap = std::min(cap, cap_of_old_results());
    return lay(*turn, {result_cap, result_cap, cap});
  };
  const auto has_place = [&](const Run& run) {
    return fits(run, room - taken) && (run.bulk + kept.bulk).fits(bytes_max_);
  };
  if (!has_place(capped(kResultTokensMin))) return;
  for (size_t cap = part_renderer_.budget();; cap = std::max(cap * 3 / 4, kResultTokensMin)) {
    if (Run run = capped(cap); has_place(run)) return turns.push_back(std::move(run));
  }
}

bool HistoryFitter::is_all(const std::vector<Run>& turns, size_t room) const {
  return thread_.turn(turns.size() - 1)->first == 0 && fits(join(turns).run, room);
}

// Of the cuts that leave the room three quarters full, the one of the highest rank. As turns are
// added it stays the highest for long, so the prompt's start repeats with no state kept.
size_t HistoryFitter::turns_to_keep(const std::vector<Run>& turns, size_t room) const {
  const size_t note_tokens = note(thread_.turn(0)->first)->tokens;
  size_t keep = 1;
  int best_rank = -1;
  size_t tokens = 0;
  const Run* first = turns.data();
  for (size_t age = 0; age < turns.size(); ++age) {
    tokens += turns[age].tokens;
    if (turns[age].first_sent() != nullptr) first = &turns[age];
    if (tokens + note_tokens + opener_tokens(*first) > room) continue;
    const Turn* dropped = thread_.turn(age + 1);
    const int rank = tokens * 4 < room * 3 ? -1 : dropped != nullptr ? dropped->rank : 0;
    if (rank < best_rank) continue;
    keep = age + 1;
    best_rank = rank;
  }
  return keep;
}

History HistoryFitter::join(std::span<const Run> turns) const {
  History history;
  for (size_t age = turns.size(); age-- > 0;) {
    history.current_turn = history.run.items.size();
    history.summarised += thread_.turn(age)->summarised;
    for (const Item& item : turns[age].items) history.run.add(item);
  }
  return history;
}

RenderedPartPtr HistoryFitter::note(size_t dropped) const {
  std::string text = fmt::format("<omitted earlier_messages=\"{}\"/>\n", dropped);
  const size_t tokens = part_renderer_.tokenizer().count(text);
  return part_renderer_.own(std::move(text), tokens);
}

std::optional<History> HistoryFitter::whole(size_t room) const {
  const auto turns = newest_turns(lay(*thread_.turn(0), {kUncapped, kUncapped}), kUncapped, room);
  return is_all(turns, room) ? std::optional(join(turns)) : std::nullopt;
}

History HistoryFitter::fit(size_t room) const {
  std::vector<Run> turns = {current_within(room)};
  if (turns[0].dropped == 0) {
    turns = newest_turns(std::move(turns[0]), cap_of_old_results(), room);
    if (is_all(turns, room)) return join(turns);
    if (turns_to_keep(turns, room) == turns.size()) fill_up(turns, room);
  }
  return join_after_cut(std::span(turns).first(turns_to_keep(turns, room)), room);
}

History HistoryFitter::join_after_cut(std::span<const Run> turns, size_t room) const {
  History history = join(turns);
  history.dropped = thread_.messages_before(*thread_.turn(turns.size() - 1)) + turns[0].dropped;
  history.dropped_from_turn = turns[0].dropped;
  if (history.dropped == 0) return history;
  RenderedPartPtr told = note(history.dropped);
  if (told->tokens <= room && fits(history.run, room - told->tokens))
    history.note = std::move(told);
  return history;
}

}  // namespace ctxvc::render
