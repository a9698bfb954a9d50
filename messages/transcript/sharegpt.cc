#include "messages/transcript/sharegpt.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::transcript {
namespace {

std::string role_of(const std::string& speaker) {
  constexpr std::pair<std::string_view, std::string_view> kRoles[] = {
      {"human", "user"},      {"gpt", "assistant"},  {"chatgpt", "assistant"},
      {"bard", "assistant"},  {"bing", "assistant"}, {"function_call", "assistant"},
      {"observation", "tool"}};
  for (const auto& [name, role] : kRoles) {
    if (name == speaker) return std::string(role);
  }
  return speaker;
}

// OpenAI carries arguments and results as strings.
std::string as_string(json::View value) {
  return value.is_string() ? std::string(value.raw()) : json::quote(json::minify(value.raw()));
}

}  // namespace

std::string ShareGpt::to_message(json::View turn) {
  std::string speaker = ascii_lower(turn["from"].text());
  absl::StripAsciiWhitespace(&speaker);
  const std::string role = role_of(speaker);
  const json::View value = turn["value"];
  const json::Array calls = speaker == "function_call" ? tool_calls(value) : json::Array();

  json::Object message = json::Object().add("role", role);
  if (!calls.empty()) {
    message.add("content", json::Raw{"null"}).add("tool_calls", calls);
  } else if (role != "tool") {
    message.add("content", json::Raw{value.raw()});
    unanswered_.clear();
  } else {
    message.add("content", json::Raw{as_string(value)});
    if (!unanswered_.empty()) {
      message.add("tool_call_id", fmt::format("call_{}", unanswered_.front()));
      unanswered_.pop_front();
    }
  }
  for (const auto& [key, other] : turn.members()) {
    if (key == "from" || key == "value" || key == "role" || key == "content") continue;
    message.add(key, json::Raw{other.raw()});
  }
  return message.json();
}

// `value` holds one call or a list of them, usually as JSON in a string. Empty if it does not.
json::Array ShareGpt::tool_calls(json::View value) {
  const std::string text = value.is_string() ? value.text() : std::string(value.raw());
  if (json::check(text)) return {};
  const json::View parsed(text);
  const std::vector<json::View> calls = parsed.is_array() ? parsed.elements() : std::vector{parsed};
  if (!std::ranges::all_of(calls, [](json::View call) { return call["name"].is_string(); })) {
    return {};
  }
  json::Array out;
  for (const json::View call : calls) {
    unanswered_.push_back(++call_count_);
    const json::View arguments = call["arguments"];
    json::Object function;
    function.add("name", json::Raw{call["name"].raw()})
        .add("arguments", json::Raw{arguments ? as_string(arguments) : R"("{}")"});
    out.add(json::Object()
                .add("id", fmt::format("call_{}", call_count_))
                .add("type", "function")
                .add("function", function));
  }
  return out;
}

}  // namespace ctxvc::transcript
