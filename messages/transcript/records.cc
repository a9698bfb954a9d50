#include "messages/transcript/records.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "messages/speaker.h"
#include "messages/transcript/doubts.h"
#include "messages/transcript/sharegpt.h"

namespace ctxvc::transcript {

namespace {

// Gives the lines of an item's parts, which must be asked for in order.
class LineCounter {
 public:
  explicit LineCounter(const Item& item) : at_(item.value.raw().data()), line_(item.line) {}

  uint64_t line_of(json::View part) {
    line_ += std::count(at_, part.raw().data(), '\n');
    at_ = part.raw().data();
    return line_;
  }

 private:
  const char* at_;
  uint64_t line_;
};

// The record's instructions as a message. Empty if it has none.
std::string system_message(const json::Fields& record, json::View list) {
  json::Object message = json::Object().add("role", "system");
  for (const std::string_view key : {"systemInstruction", "system_instruction"}) {
    const json::View given = record[key] ? record[key] : record["config"][key];
    if (given["parts"]) return message.add("parts", json::Raw{given["parts"].raw()}).json();
    if (given.is_string()) return message.add("content", json::Raw{given.raw()}).json();
  }
  const json::View system =
      record[list.raw().data() == record["input"].raw().data() ? "instructions" : "system"];
  const bool is_given = !system.text().empty() || !system.elements().empty();
  return is_given ? message.add("content", json::Raw{system.raw()}).json() : "";
}

std::string tools_of(const json::Fields& record) {
  for (const json::View tools : {record["tools"], record["functions"],
                                 record["toolConfig"]["tools"], record["config"]["tools"]}) {
    // ShareGPT has them as JSON in a string.
    std::string json = tools.is_string() ? tools.text() : std::string(tools.raw());
    if (!is_among(json, {"", "[]", "null"})) return json;
  }
  return "";
}

std::string settings_of(const json::Fields& record) {
  if (record["settings"].is_object()) return std::string(record["settings"].raw());
  json::Object settings;
  if (!record["model"] && record["modelId"]) settings.add("model", record["modelId"].text());
  for (const std::string_view key :
       {"model", "temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens",
        "max_output_tokens", "stop", "stop_sequences", "seed", "tool_choice", "parallel_tool_calls",
        "response_format", "reasoning_effort", "thinking", "output_config", "generationConfig",
        "inferenceConfig"}) {
    settings.add_if_any(key, json::Raw{record[key].raw()});
  }
  if (record["reasoning"].is_object())
    settings.add("reasoning", json::Raw{record["reasoning"].raw()});
  return settings.empty() ? "" : settings.json();
}

// Our own export holds whatever was committed, and must come back whole.
bool is_our_export(json::View record) {
  return record["id"].is_string() &&
         std::ranges::all_of(record.members(), [](const json::Member& it) {
           return is_among(it.key, {"id", "messages", "tools", "settings"});
         });
}

}  // namespace

std::string id_text(json::View id) {
  return id.type() == json::Type::kNumber ? std::string(id.raw()) : id.text();
}

// In turn: OpenAI, Anthropic and our own export; ShareGPT; tau-bench; SWE-agent; Gemini; Responses.
json::View message_list(const json::Fields& record) {
  for (const std::string_view key :
       {"messages", "conversations", "traj", "history", "contents", "input"}) {
    if (record[key].is_array()) return record[key];
  }
  return record["model"] && record["input"].is_string() ? record["input"] : json::View();
}

void skip_non_object(json::View value, uint64_t line, Delivery& delivery) {
  delivery.skip(line, fmt::format("{} in place of a message is skipped; a message is an object",
                                  json::describe(value.type())));
}

void read_record(const Item& item, const json::Fields& record, std::string name,
                 Delivery& delivery) {
  const json::View list = item.value.is_array() ? item.value : message_list(record);
  // The Responses API also takes a string, as a user's message.
  const std::string lone = list.is_string() ? messages::plain_message("user", list.text()) : "";
  const std::vector<json::View> messages =
      list.is_string() ? std::vector{json::View(lone)} : list.elements();
  if (messages.empty()) return delivery.skip(item.line, "a record with no messages is skipped");
  // Under "messages", any object is a message as it stands, or an export would not round-trip.
  const auto is_sharegpts = [&](json::View message) {
    return !record["messages"].is_array() && ShareGpt::is_turn(message);
  };
  const auto is_known = [&](json::View message) {
    return !message.is_object() || is_sharegpts(message) || is_understood(message);
  };
  if (std::ranges::none_of(messages, is_known) && !is_our_export(item.value)) {
    return delivery.skip(item.line,
                         fmt::format("a conversation is skipped, since none of its messages has a "
                                     "role and content that ctxvc knows{}; "
                                     "convert it to OpenAI's shape",
                                     looks_like(messages[0])));
  }

  Conversation conversation{std::move(name)};
  delivery.set_tools_and_settings(conversation, tools_of(record), settings_of(record), item.line);
  if (const std::string system = system_message(record, list); !system.empty())
    delivery.add(conversation, system, item.line);
  ShareGpt sharegpt;
  LineCounter lines(item);
  for (const json::View message : messages) {
    const uint64_t line = lines.line_of(list.is_string() ? list : message);
    if (!message.is_object()) {
      skip_non_object(message, line, delivery);
      continue;
    }
    // Gemini CLI and OpenCode name the model in each reply.
    if (record["projectHash"]) delivery.set_model(conversation, message["model"].text(), line);
    if (record["info"]) delivery.set_model(conversation, message["info"]["modelID"].text(), line);
    delivery.add(conversation,
                 is_sharegpts(message) ? sharegpt.to_message(message) : std::string(message.raw()),
                 line);
  }
}

}  // namespace ctxvc::transcript
