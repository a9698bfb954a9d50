#include "engine/prompt/render/render.h"

#include <algorithm>

#include "base/error.h"
#include "engine/prompt/render/facts.h"
#include "engine/prompt/render/grader.h"
#include "engine/prompt/render/history.h"
#include "engine/prompt/render/notes.h"

namespace ctxvc::render {
namespace {

// One try at a prompt. It starts with what must stay.
class Composer {
 public:
  Composer(const Renderer& renderer, const Reading& reading, const policy::Policy& policy,
           const PartRenderer& part_renderer, size_t summary_room, std::string_view fallback)
      : renderer_(renderer),
        reading_(reading),
        policy_(policy),
        part_renderer_(part_renderer),
        facts_(reading, policy, part_renderer, renderer.hooks),
        thread_(facts_.thread(), reading.moment().turn, part_renderer,
                facts_.take_summaries(summary_room)),
        has_summaries_(facts_.tokens() > 0) {
    facts_.take_required();
    for (const PartRef& ref : thread_.system())
      system_.add(part_renderer.piece(ref, kUncapped), ref.message);
    if (!fallback.empty())
      system_.add(
          part_renderer.own(std::string(fallback), part_renderer.tokenizer().count(fallback)));
    system_.tokens += part_renderer.prompt_framing();
    least_ = fitter().least();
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
        "the prompt needs {} tokens, over the budget of {}: {} for system messages, {} for "
        "required facts and {} for the current turn; raise the budget, or shorten them",
        needed(), part_renderer_.budget(), system_.tokens, facts_.tokens(), least_.tokens);
  }

  // Facts may take half of the room, and whatever the history doesn't need.
  Prompt compose(const std::vector<std::string>& notes, Receipt& receipt) {
    const size_t room = part_renderer_.budget() - system_.tokens;
    facts_.take_notes(notes, room - least_.tokens);
    const size_t share = facts_.tokens() + (room - facts_.tokens()) / 2;
    std::optional<History> history = fitter().whole(room - facts_.tokens());
    const size_t unneeded = history ? room - history->run.tokens - opener_tokens(*history) : 0;
    facts_.take_others(std::min(std::max(share, unneeded), room - least_.tokens));
    if (!history || facts_.tokens() > unneeded) history = fit_history(room - facts_.tokens());

    Prompt prompt{.format = receipt.options.format};
    Layout layout{system_.items, history->run.items, history->current_turn};
    facts_.write(layout, receipt, prompt.omitted);
    if (has_summaries_) prompt.spent.summaries = layout.system.back().piece->tokens;
    if (history->note) layout.system.push_back({history->note});
    if (lacks_start(layout)) {
      layout.history.insert(layout.history.begin(), {part_renderer_.opener()});
      ++layout.current_turn;
    }
    part_renderer_.writer().write(layout, prompt);
    account(layout, *history, prompt, receipt);
    apportion(layout, *history, prompt);
    return prompt;
  }

 private:
  size_t needed() const { return system_.tokens + facts_.tokens() + least_.tokens; }
  size_t needed_bytes() const { return system_.bytes + facts_.bytes() + least_.bytes; }

  HistoryFitter fitter() {
    const size_t taken = system_.bytes + facts_.bytes();
    return {thread_, part_renderer_, kPromptBytesMax - std::min(taken, kPromptBytesMax)};
  }

  History fit_history(size_t room) {
    if (!policy_.rendering.window) return fitter().fit(room);
    return fitter().graded(room, Grader(part_renderer_, renderer_.lexicon(reading_, policy_)));
  }

  size_t opener_tokens(const History& history) { return fitter().opener_tokens(history.run); }

  bool lacks_start(const Layout& layout) const {
    const Writer& writer = part_renderer_.writer();
    if (!writer.is_framed || (layout.state && layout.current_turn == 0)) return false;
    if (!writer.starts_as_user) return layout.history.empty() && layout.system.empty();
    return layout.history.empty() || layout.history[0].piece->speaker == Speaker::kAssistant;
  }

  void account(const Layout& layout, const History& history, Prompt& prompt,
               Receipt& receipt) const {
    prompt.tokens = part_renderer_.prompt_framing() + (layout.state ? layout.state->tokens : 0);
    for (const std::vector<Item>* items : {&layout.system, &layout.history}) {
      std::vector<size_t> shown;
      std::vector<size_t> partial;
      for (const auto& [piece, message] : *items) {
        prompt.tokens += piece->tokens;
        if (message != Item::kOurs) shown.push_back(message);
        if (piece->is_partial) partial.push_back(message);
      }
      receipt.messages += count_distinct(shown);
      prompt.omitted.shortened += count_distinct(partial);
    }
    prompt.omitted.messages = reading_.state().messages().size() - receipt.messages;
    receipt.messages_dropped = history.dropped;
    receipt.messages_summarised =
        history.summarised + reading_.state().messages().size() - facts_.thread().messages().size();
    receipt.messages_unusable =
        prompt.omitted.messages - history.dropped - receipt.messages_summarised;
    receipt.shortened = prompt.omitted.shortened;
  }

  void apportion(const Layout& layout, const History& history, Prompt& prompt) const {
    Spent& spent = prompt.spent;
    spent.budget = part_renderer_.budget();
    spent.facts = layout.state ? layout.state->tokens : 0;
    spent.history = history.note ? history.note->tokens : 0;
    for (const Item& item : layout.history) spent.history += item.piece->tokens;
    spent.system = prompt.tokens - spent.summaries - spent.facts - spent.history;
  }

  static size_t count_distinct(std::vector<size_t>& numbers) {
    std::ranges::sort(numbers);
    return std::unique(numbers.begin(), numbers.end()) - numbers.begin();
  }

  const Renderer& renderer_;
  const Reading& reading_;
  const policy::Policy& policy_;
  const PartRenderer& part_renderer_;
  FactChooser facts_;
  Thread thread_;
  bool has_summaries_;
  Run system_;
  Run least_;
};

Receipt receipt_for(const Reading& reading, const Options& options, Serial journal) {
  const Context& context = reading.context();
  Receipt receipt{.own = {{context.id(), reading.commit().id}, context.epoch()},
                  .time = reading.moment().time,
                  .journal = journal,
                  .options = options};
  for (const Ancestor& each : reading.ancestors()) {
    receipt.inherited.push_back({{each.id, each.version->commit->id}, each.epoch});
  }
  return receipt;
}

}  // namespace

void check(const Options& options) {
  if (options.budget == 0U)
    refuse("the budget is zero; give the most tokens that the prompt may take");
}

entities::Lexicon Renderer::lexicon(const Reading& reading, const policy::Policy& policy) const {
  entities::Lexicon lexicon;
  for (const Hooks* each : hooks) each->extend_lexicon(reading, policy, lexicon);
  return lexicon;
}

Prompt Renderer::render(const Reading& reading, const policy::Policy& policy,
                        std::vector<policy::Finding> warnings, Serial journal,
                        const Options& options, std::string_view fallback) const {
  check(options);
  const size_t budget = std::min(options.budget.value_or(policy.rendering.budget), kBudgetMax);
  const PartRenderer part_renderer(reading.context().values(), tokenizer, policy.rendering,
                                   options.format, budget);
  std::optional<Composer> composer(std::in_place, *this, reading, policy, part_renderer, budget / 2,
                                   fallback);
  if (!composer->fits() && composer->has_summaries())
    composer.emplace(*this, reading, policy, part_renderer, 0, fallback);
  if (!composer->fits()) composer->refuse_budget();

  const Notes notes = notes_on(reading, policy, warnings, journal, hooks, part_renderer);
  Receipt receipt = receipt_for(reading, {budget, options.format}, notes.journal);
  receipt.is_minimal = !fallback.empty();
  Prompt prompt = composer->compose(notes.lines, receipt);
  prompt.warnings = std::move(warnings);
  prompt.receipt = receipt.to_json();
  return prompt;
}

}  // namespace ctxvc::render
