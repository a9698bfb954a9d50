#include "engine/prompt/render/render.h"

#include <algorithm>

#include "base/error.h"
#include "engine/prompt/render/notes.h"
#include "engine/prompt/render/tool_loop.h"
#include "engine/repository/objects/input.h"

namespace ctxvc::render {
namespace {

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
  require_optional_name(options.recall_from, "`recall_from`");
  if (options.recall_from.empty()) return;
  if (!options.recalls) refuse("`recall_from` and `no_recall` contradict each other; give one");
  if (!covers(options.within, options.recall_from) && !covers(options.recall_from, options.within))
    fail(ErrorCode::kDenied, "`recall_from` must be under {}", in_quotes(options.within));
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
  const PartRenderer part_renderer(reading.context(), tokenizer, policy.rendering, options.format,
                                   budget);
  const Notes notes = notes_on(reading, policy, warnings, journal, hooks, part_renderer);
  Options recalling = options;
  if (!fallback.empty()) recalling.recalled.emplace();
  if (!recalling.recalled && options.recalls && !options.starts_afresh)
    recalling.recalled = recalled_earlier_in_turn(reading);
  Composer composer(*this, reading, policy, part_renderer, notes.lines, recalling);
  // `xml` has its state at the end, so it is append-only up to there as it is.
  const Composition composition =
      part_renderer.writer().is_framed && fallback.empty() && !options.starts_afresh
          ? compose_in_loop(*this, reading, policy, part_renderer, options, composer)
          : composer.compose({.fallback = fallback});

  Receipt receipt = receipt_for(reading, {budget, options.format}, notes.journal);
  receipt.is_minimal = !fallback.empty();
  receipt.recalled = composition.recalled;
  Prompt prompt = composer.write(composition, receipt);
  prompt.has_recalled = !composition.recalled.empty();
  prompt.warnings.insert(prompt.warnings.begin(), warnings.begin(), warnings.end());
  if (!options.recall_from.empty() && composition.recalled.others.empty() &&
      !covers(options.recall_from, reading.context().name()) &&
      covers(options.within, options.recall_from) &&
      reading.engine().repository.names().list(options.recall_from, "", 1).empty()) {
    prompt.warnings.push_back(
        {.key = "recall_from",
         .rule = "recall",
         .message = fmt::format("no context is under {}, so none was recalled from; a prefix is "
                                "whole segments, with no `*`",
                                in_quotes(options.recall_from))});
  }
  prompt.receipt = receipt.to_json();
  return prompt;
}

}  // namespace ctxvc::render
