#include "messages/transcript/gemini_cli.h"

#include <algorithm>
#include <utility>

namespace ctxvc::transcript {

bool GeminiCli::recognises(const json::Fields& record) const {
  if (record["sessionId"] && record["projectHash"]) return true;
  return has_header_ && (record["$set"] || record["$rewindTo"] || (record["id"] && record["type"]));
}

void GeminiCli::add(json::View record, uint64_t line) {
  const json::Fields fields(record);
  if (fields["projectHash"]) {
    if (!std::exchange(has_header_, true)) conversation_.name = fields["sessionId"].text();
  } else if (fields["$rewindTo"]) {
    rewind(fields["$rewindTo"].text(), line);
  } else if (!fields["$set"]) {
    put(record, line);
  }
  // These repeat the history, in which old results may have been masked to save room.
  for (const json::View message : fields["$set"]["messages"].elements()) {
    if (message.is_object() && !by_id_.contains(message["id"].text())) put(message, line);
  }
}

void GeminiCli::put(json::View message, uint64_t line) {
  const auto [known, is_new] = by_id_.try_emplace(message["id"].text(), held_.size());
  if (!is_new) return void(held_[known->second].message = message.raw());
  held_.push_back({std::string(message.raw()), line});
  line_.emplace_back(known->first, ++size_);
}

// The message with this id goes too. If there is none, Gemini CLI starts again from nothing.
void GeminiCli::rewind(const std::string& id, uint64_t line) {
  while (!line_.empty()) {
    const bool is_it = line_.back().first == id;
    by_id_.erase(line_.back().first);
    line_.pop_back();
    if (is_it) break;
  }
  held_.push_back({"", line, line_.empty() ? 0 : line_.back().second});
}

void GeminiCli::finish() {
  for (const Held& each : held_) {
    if (each.message.empty()) {
      delivery_.rewind(conversation_, each.rewind_to, each.line);
      continue;
    }
    delivery_.set_model(conversation_, json::View(each.message)["model"].text(), each.line);
    delivery_.add(conversation_, each.message, each.line);
  }
}

}  // namespace ctxvc::transcript
