// The last stage of a `Composer`: writing a composition in its format, and accounting for it.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/prompt/render/composition.h"
#include "engine/repository/history/attachments.h"

namespace ctxvc::render {

namespace {

size_t count_distinct(std::vector<size_t>& numbers) {
  std::ranges::sort(numbers);
  return std::unique(numbers.begin(), numbers.end()) - numbers.begin();
}

// Without the pieces that the format has no place for. `boundary` is an index among the items, and
// becomes one among the entries.
std::vector<messages::Entry> entries_of(const Run& run, size_t& boundary) {
  std::vector<messages::Entry> entries;
  entries.reserve(run.items.size());
  const size_t given = boundary;
  for (size_t i = 0; i < run.items.size(); ++i) {
    const auto& [piece, message, step] = run.items[i];
    if (!piece->is_dropped) entries.push_back({piece.get(), piece->tokens, message, step});
    if (piece->is_dropped && i < given) --boundary;
  }
  return entries;
}

// Each text once, and those about the newest messages first.
std::vector<policy::Finding> warnings_of(const Composition& composition,
                                         const RequestDocument& settings) {
  constexpr size_t kWarningsMax = 32;
  std::vector<policy::Finding> warnings;
  const auto add = [&](std::string_view key, const std::string& message) {
    if (warnings.size() < kWarningsMax &&
        std::ranges::count(warnings, message, &policy::Finding::message) == 0) {
      warnings.push_back({std::string(key), "not_sent", "", message});
    }
  };
  if (composition.dropped_from_turn > 0) {
    add("messages", fmt::format("{} messages of the current turn are not sent: the budget has no "
                                "room for its oldest steps",
                                composition.dropped_from_turn));
  }
  if (composition.has_lost_reasoning) {
    add("messages",
        "signed reasoning of the current turn is not sent: what came before it may have changed");
  }
  for (const std::string& each : composition.tools->warnings) add("tools", each);
  for (const std::string& each : settings.warnings) add("settings", each);
  for (const Run* run : {&composition.history, &composition.system}) {
    for (auto item = run->items.rbegin(); item != run->items.rend(); ++item) {
      for (const std::string& each : item->piece->warnings) add("messages", each);
    }
  }
  return warnings;
}

Spent spent_by(const Composition& composition, size_t budget) {
  Spent spent{.budget = budget,
              .tools = composition.tools->tokens,
              .summaries = composition.summary_tokens};
  for (const auto& [piece, message, step] : composition.history.items) {
    if (piece->is_aside && !piece->is_retrieved) spent.facts += piece->tokens;
  }
  spent.history = composition.history.tokens - spent.facts + composition.note_tokens;
  spent.recalled = composition.recalled_piece ? composition.recalled_piece->tokens : 0;
  spent.system = composition.system.tokens - spent.summaries - composition.note_tokens;
  return spent;
}

void count_messages(const Composition& composition, size_t stored, Omitted& omitted,
                    Receipt& receipt) {
  for (const Run* run : {&composition.system, &composition.history}) {
    std::vector<size_t> shown;
    std::vector<size_t> partial;
    for (const auto& [piece, message, step] : run->items) {
      if (message != Item::kOurs && !piece->is_dropped) shown.push_back(message);
      if (piece->is_partial) partial.push_back(message);
    }
    receipt.messages += count_distinct(shown);
    omitted.shortened += count_distinct(partial);
  }
  omitted.messages = stored - receipt.messages;
  receipt.messages_dropped = composition.dropped;
  receipt.messages_summarised = composition.summarised;
  receipt.messages_unusable = omitted.messages - composition.dropped - composition.summarised;
  receipt.shortened = omitted.shortened;
}

}  // namespace

Prompt Composer::write(const Composition& composition, Receipt& receipt) {
  const Writer& writer = part_renderer_.writer();
  const auto settings = request_document(reading_.state(), Document::kSettings, part_renderer_);
  messages::Request request{
      .stored_system = composition.stored_system,
      .current_turn = composition.current_turn,
      .tools = composition.tools->json,
      .tool_tokens = composition.tools->tokens,
      .settings = settings->json,
      .dialect = messages::Dialect::of_model(json::View(settings->json)["model"].text())};
  const std::vector<messages::Entry> system = entries_of(composition.system, request.stored_system);
  const std::vector<messages::Entry> history =
      entries_of(composition.history, request.current_turn);
  request.system = system;
  request.history = history;
  messages::Written written = writer.write(request);
  size_t bytes = 0;
  for (std::string& message : written.messages) {
    message = with_base64(reading_.context(), std::move(message));
    // Bytes inside an opaque part are seen only now.
    if ((bytes += message.size()) > 2 * kPromptBytesMax) {
      refuse("the attachments take over {} MiB, the limit for a prompt; lower the budget",
             kPromptBytesMax >> 20);
    }
  }

  Prompt prompt{.format = writer.format,
                .text = std::move(written.text),
                .system = std::move(written.system),
                .messages = std::move(written.messages),
                .tools = composition.tools->json,
                .settings = settings->json,
                .tokens = composition.tokens(),
                .spent = spent_by(composition, part_renderer_.budget()),
                .warnings = warnings_of(composition, *settings)};
  if (!writer.is_framed && !prompt.tools.empty())
    prompt.text.insert(0, tools_element(std::exchange(prompt.tools, "")));
  facts_->account(receipt, prompt.omitted);
  count_messages(composition, reading_.state().messages().size(), prompt.omitted, receipt);
  return prompt;
}

}  // namespace ctxvc::render
