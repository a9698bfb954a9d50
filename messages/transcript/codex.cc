#include "messages/transcript/codex.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "messages/speaker.h"
#include "messages/transcript/records.h"

namespace ctxvc::transcript {

namespace {

// Codex sends its own instructions under the user's role, and doesn't count them as turns.
bool is_typed_by_user(json::View item) {
  const auto is_codexs = [](json::View block) {
    const std::string text = block["text"].text();
    return std::ranges::any_of(
        std::array{"<environment_context>", "<user_instructions>", "# AGENTS.md instructions",
                   "<skill>", "<user_shell_command>", "<turn_aborted>", "<subagent_notification>"},
        [&](std::string_view start) { return text.starts_with(start); });
  };
  return item["role"].text() == "user" &&
         std::ranges::none_of(item["content"].elements(), is_codexs);
}

}  // namespace

// Most events repeat the response items for the screen, and the other records are settings.
void Codex::add(const json::Fields& record, uint64_t line) {
  const std::string type = record["type"].text();
  const json::View payload = record["payload"];
  const json::View time = record["timestamp"];
  // A fork repeats its parent's header after its own.
  if (type == "session_meta" && !std::exchange(has_header_, true) && conversation_.size == 0) {
    if (std::string id = id_text(payload["id"]); !id.empty()) conversation_.name = std::move(id);
  }
  if (type == "turn_context") model_ = payload["model"].text();
  if (type == "response_item") add_item(payload, time, line);
  if (type == "compacted") add_compaction(payload, time, line);
  if (type == "event_msg" && payload["type"].text() == "thread_rolled_back")
    roll_back(payload, time, line);
}

void Codex::add_item(json::View item, json::View time, uint64_t line) {
  if (!item.is_object()) return skip_non_object(item, line, delivery_);
  // A snapshot of the working tree, which the model never sees.
  if (item["type"].text() == "ghost_snapshot") return;
  if (is_typed_by_user(item)) turns_.push_back(end_);
  delivery_.set_model(conversation_, model_, line);
  delivery_.add(conversation_, item.raw(), line, time);
  end_ = conversation_.size;
}

// The history before a compaction stays, so that it can be searched. Only the summary is new.
void Codex::add_compaction(json::View payload, json::View time, uint64_t line) {
  if (const std::string summary = payload["message"].text(); !is_blank(summary)) {
    delivery_.add_unnumbered(conversation_, messages::plain_message("user", summary), line, time);
  }
  for (const json::View item : payload["replacement_history"].elements()) {
    if (item["type"].text() == "compaction")
      delivery_.add_unnumbered(conversation_, item.raw(), line, time);
  }
}

void Codex::roll_back(json::View payload, json::View time, uint64_t line) {
  const double asked = payload["num_turns"].number().value_or(0);
  const auto count =
      static_cast<size_t>(std::clamp(asked, 0.0, static_cast<double>(turns_.size())));
  if (count == 0) return;
  end_ = turns_[turns_.size() - count];
  turns_.resize(turns_.size() - count);
  delivery_.rewind(conversation_, end_, line, time);
}

}  // namespace ctxvc::transcript
