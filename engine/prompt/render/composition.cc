#include "engine/prompt/render/composition.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "engine/prompt/render/grader.h"

namespace ctxvc::render {

namespace {

// More than the note on dropped messages ever takes.
constexpr size_t kOmissionNoteTokens = 24;

bool is_bound(const Item& item) { return item.piece->is_bound_to_prefix(); }

// Whether the history holds the stored messages and nothing else.
bool is_verbatim(const Composition& composition) {
  const auto is_as_stored = [](const Item& item) {
    return item.message != Item::kOurs && !item.piece->is_partial && !item.piece->is_altered;
  };
  return composition.dropped == 0 && std::ranges::all_of(composition.system.items, is_as_stored) &&
         std::ranges::all_of(composition.history.items, is_as_stored);
}

}  // namespace

void Composition::leave_out_bound_reasoning() {
  Run kept;
  for (Item& item : history.items) {
    // All of it is in the current turn, so `current_turn` stays right.
    has_lost_reasoning = has_lost_reasoning || (is_bound(item) && !item.piece->is_dropped);
    if (!is_bound(item)) kept.add(std::move(item));
  }
  history = std::move(kept);
}

size_t Composition::memory_bytes() const {
  constexpr size_t kToldFactBytes = 160;
  size_t bytes = sizeof(Composition) + told.facts.size() * kToldFactBytes + told.notes.size();
  for (const Run* run : {&system, &history}) {
    for (const Item& item : run->items) {
      bytes += sizeof(Item) + (item.message == Item::kOurs ? item.piece->memory_bytes() : 0);
    }
  }
  return bytes;
}

// One try at a prompt. It starts with what must stay.
class Composer::Attempt {
 public:
  Attempt(Composer& composer, size_t summary_room, std::string_view fallback,
          bool keeps_bound_reasoning)
      : composer_(composer),
        part_renderer_(composer.part_renderer_),
        summary_room_(summary_room),
        facts_(composer.facts_.emplace(composer.reading_, composer.policy_, part_renderer_,
                                       composer.renderer_.hooks)),
        thread_(facts_.thread(), composer.reading_.moment().turn, part_renderer_,
                facts_.take_summaries(summary_room), keeps_bound_reasoning),
        has_summaries_(facts_.tokens() > 0),
        tools_(request_document(composer.reading_.state(), Document::kTools, part_renderer_)) {
    facts_.take_required();
    for (const PartRef& ref : thread_.system())
      system_.add(ref.placed(part_renderer_.piece(ref, kUncapped)));
    if (!fallback.empty()) {
      system_.add(
          {part_renderer_.own(std::string(fallback), part_renderer_.tokenizer().count(fallback))});
    }
    system_.tokens += part_renderer_.prompt_framing();
    // A provider resumes its own unfinished work only if nothing follows it.
    const std::vector<PartRef>& turn = thread_.turn(0)->refs;
    if (part_renderer_.writer().has_user_at_both_ends && !turn.empty() && turn.back().is_models() &&
        !(turn.back().is(Part::Kind::kOpaque) &&
          turn.back().stored().origin == Format::kAnthropic &&
          part_renderer_.writer().format == Format::kAnthropic)) {
      closer_ = part_renderer_.closer();
    }
    least_ = fitter().least();
    least_.tokens += closer_tokens();
  }

  bool has_summaries() const { return has_summaries_; }
  bool fits() const {
    return needed() <= part_renderer_.budget() && needed_bytes() <= kPromptBytesMax;
  }

  [[noreturn]] void refuse_budget() const {
    if (needed() <= part_renderer_.budget()) {
      refuse(
          "the system messages, required facts and current turn take over {} MiB, the limit "
          "for a prompt; remove or replace the longest",
          kPromptBytesMax >> 20);
    }
    if (!system_.is_counted || !facts_.is_counted() || !least_.is_counted) {
      refuse(
          "a system message, a required fact or a message of the current turn alone needs more "
          "than the budget of {} tokens; raise the budget, or replace it with a shorter one",
          part_renderer_.budget());
    }
    refuse(
        "the prompt needs {} tokens, over the budget of {}: {} for system messages{}, {} for "
        "required facts and {} for the current turn; raise the budget, or shorten them",
        needed(), part_renderer_.budget(), system_.tokens,
        tools_->tokens == 0 ? "" : fmt::format(", {} for tools", tools_->tokens), facts_.tokens(),
        least_.tokens);
  }

  // Facts may take half of the room, and whatever the history doesn't need.
  Composition compose() {
    const size_t room = part_renderer_.budget() - system_.tokens - tools_->tokens - closer_tokens();
    const size_t least = least_.tokens - closer_tokens();
    Composition made{.tools = tools_, .system = system_, .stored_system = system_.items.size()};
    made.rooms = {.summaries = summary_room_, .notes = room - least};
    facts_.take_notes(composer_.notes_, made.rooms.notes);
    const size_t share = facts_.tokens() + (room - facts_.tokens()) / 2;
    std::optional<History> history = fitter().whole(room - facts_.tokens());
    const size_t unneeded =
        history ? room - history->run.tokens - fitter().opener_tokens(history->run) : 0;
    made.rooms.others = std::min(std::max(share, unneeded), room - least);
    facts_.take_others(made.rooms.others, [&] { return composer_.recaller_.relevant_facts(); });
    if (!history || facts_.tokens() > unneeded) history = fit_history(room - facts_.tokens());
    made.recalled_piece = recall(*history, room - facts_.tokens(), least);
    made.recalled = composer_.recaller_.recollection();

    const auto [guide, summaries, state] = facts_.pieces();
    for (const RenderedPartPtr& piece : {guide, summaries, history->note}) {
      if (piece) made.system.add({piece});
    }
    lay_history(*history, {made.recalled_piece, state}, made);
    made.summary_tokens = summaries ? summaries->tokens : 0;
    made.note_tokens = history->note ? history->note->tokens : 0;
    made.dropped = history->dropped;
    made.dropped_from_turn = history->dropped_from_turn;
    made.summarised = history->summarised + composer_.reading_.state().messages().size() -
                      facts_.thread().messages().size();
    return made;
  }

 private:
  size_t closer_tokens() const { return closer_ ? closer_->tokens : 0; }
  size_t needed() const {
    return system_.tokens + tools_->tokens + facts_.tokens() + least_.tokens;
  }
  size_t fixed_bytes() const { return system_.bulk.bytes + tools_->json.size() + facts_.bytes(); }
  size_t needed_bytes() const { return fixed_bytes() + least_.bulk.bytes; }

  HistoryFitter fitter() {
    return {thread_, part_renderer_, kPromptBytesMax - std::min(fixed_bytes(), kPromptBytesMax)};
  }

  History fit_history(size_t room) {
    const policy::Policy& policy = composer_.policy_;
    if (!policy.rendering.window) return fitter().fit(room);
    return fitter().graded(
        room, Grader(part_renderer_, composer_.renderer_.lexicon(composer_.reading_, policy)));
  }

  // Returns the passages that the current turn asks about, and shortens the history if they need
  // it.
  RenderedPartPtr recall(History& history, size_t room, size_t least) {
    Recaller& recaller = composer_.recaller_;
    const State::Messages& thread = facts_.thread().messages();
    const bool shows_all = history.dropped == 0 && history.summarised == 0 &&
                           thread.size() == composer_.reading_.state().messages().size() &&
                           std::ranges::none_of(history.run.items, [](const Item& it) {
                             return it.piece->is_partial;
                           });
    if (shows_all && !recaller.looks_elsewhere()) return nullptr;
    const auto shown = [&] {
      Recaller::Shown values;
      for (const Item& it : history.run.items) {
        if (it.message != Item::kOurs && !it.piece->is_partial)
          values.insert(thread.at_index(it.message).value.value);
      }
      return values;
    };
    const auto unused = [&] {
      const size_t used = history.run.tokens + fitter().opener_tokens(history.run) +
                          (history.note ? history.note->tokens : 0);
      return room - std::min(room, used);
    };
    // The current turn comes first, as it would with no recall.
    size_t kept = composer_.part_renderer_.opener()->tokens + kOmissionNoteTokens;
    for (const Item& it : std::span(history.run.items).subspan(history.current_turn))
      kept += it.piece->tokens;
    const size_t spare = room - std::min(room, std::max(kept, least));
    Recaller::Shown values = shown();
    if (const size_t taken = recaller.tokens_to_take(values, spare, unused()); taken > 0) {
      history = fit_history(room - taken);
      values = shown();
    }
    return recaller.passages(values, unused());
  }

  // The asides change often, so they come as late as they can: in `xml` at the end, and otherwise
  // just before the user's message.
  void lay_history(History& history, std::initializer_list<RenderedPartPtr> asides,
                   Composition& made) {
    const Writer& writer = part_renderer_.writer();
    std::vector<Item>& items = history.run.items;
    made.current_turn = history.current_turn;
    size_t place = writer.is_framed ? made.current_turn : items.size();
    for (const RenderedPartPtr& each : asides) {
      if (each) items.insert(items.begin() + static_cast<ptrdiff_t>(place++), {each});
    }
    // In OpenAI's shape, a system message is a message.
    const bool is_only_system = writer.format == Format::kOpenai && !made.system.items.empty() &&
                                history.run.first_sent() == nullptr;
    if (fitter().needs_opener(history.run) && !is_only_system) {
      made.history.add({part_renderer_.opener()});
      ++made.current_turn;
    }
    made.history.items.reserve(items.size() + 2);
    for (Item& item : items) made.history.add(std::move(item));
    if (closer_) made.history.add({closer_});
  }

  Composer& composer_;
  const PartRenderer& part_renderer_;
  size_t summary_room_;
  FactChooser& facts_;
  Thread thread_;
  bool has_summaries_;
  std::shared_ptr<const RequestDocument> tools_;
  Run system_;
  Run least_;
  RenderedPartPtr closer_;  // May be null.
};

Composer::Composer(const Renderer& renderer, const Reading& reading, const policy::Policy& policy,
                   const PartRenderer& part_renderer, const std::vector<std::string>& notes,
                   render::Options options)
    : renderer_(renderer),
      reading_(reading),
      policy_(policy),
      part_renderer_(part_renderer),
      notes_(notes),
      recaller_(renderer, reading, policy, part_renderer, std::move(options)) {}

Composition Composer::compose(const Options& options, bool keeps_bound_reasoning) {
  std::optional<Attempt> attempt(std::in_place, *this, part_renderer_.budget() / 2,
                                 options.fallback, keeps_bound_reasoning);
  if (!attempt->fits() && attempt->has_summaries())
    attempt.emplace(*this, 0, options.fallback, keeps_bound_reasoning);
  if (!attempt->fits() && keeps_bound_reasoning) return compose(options, false);
  if (!attempt->fits()) attempt->refuse_budget();
  return attempt->compose();
}

Composition Composer::compose(const Options& options) {
  Composition made = compose(options, options.replies_saw_only_messages);
  if (options.replies_saw_only_messages) {
    Composition without_closer = made;
    std::vector<Item>& items = without_closer.history.items;
    if (!items.empty() && items.back().message == Item::kOurs) items.pop_back();
    if (!is_verbatim(without_closer)) made = compose(options, false);
  }
  if (options.may_be_extended) made.told = facts_->told();
  return made;
}

std::optional<RenderedPartPtr> Composer::news_for(const Composition& earlier, Told& told) {
  const Composition::Rooms& rooms = earlier.rooms;
  FactChooser& facts = facts_.emplace(reading_, policy_, part_renderer_, renderer_.hooks);
  facts.take_summaries(rooms.summaries);
  facts.take_required();
  facts.take_notes(notes_, rooms.notes);
  facts.take_others(rooms.others, [&] { return std::span(earlier.recalled.facts); });
  return facts.is_counted() ? facts.news_since(told) : std::nullopt;
}

bool Composer::has_no_news_for(const Composition& earlier) {
  Told told = earlier.told;
  return news_for(earlier, told) == RenderedPartPtr();
}

bool Composer::recalls_alike(const Composition& earlier) const {
  if (earlier.recalled.others.empty()) return true;
  Recollection found;
  const RenderedPartPtr piece = recaller_.replay(earlier.recalled, SIZE_MAX, found);
  return piece && piece->text == earlier.recalled_piece->text;
}

std::optional<Composition> Composer::extend(Composition earlier, std::span<const PartRef> step,
                                            bool was_sent) {
  if (!recalls_alike(earlier)) return std::nullopt;
  bool has_altered = false;
  for (const PartRef& ref : step) {
    RenderedPartPtr piece = part_renderer_.piece(ref, kUncapped);
    // The model's own words are in the prefix of the reasoning that follows them.
    has_altered = has_altered || piece->is_altered || piece->is_partial;
    if (has_altered && ref.parts && ref.stored().is_bound_to_prefix()) was_sent = false;
    earlier.history.add(ref.placed(std::move(piece)));
  }
  // Reasoning may be left out from the start, but not from the middle.
  if (!was_sent) earlier.leave_out_bound_reasoning();

  const std::optional<RenderedPartPtr> news = news_for(earlier, earlier.told);
  if (!news) return std::nullopt;
  if (*news) earlier.history.add({*news});
  const Bulk bulk = earlier.system.bulk + earlier.history.bulk + Bulk{earlier.tools->json.size()};
  if (earlier.tokens() > part_renderer_.budget() || !bulk.fits(kPromptBytesMax))
    return std::nullopt;
  return earlier;
}

}  // namespace ctxvc::render
