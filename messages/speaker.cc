#include "messages/speaker.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

#include "base/json_fields.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::messages {

namespace {

// In lower case and in ASCII's width, without the spaces and marks that editors leave around it.
std::string plainly(json::View name) {
  static const std::vector<std::pair<std::string, std::string>> kPlainer = [] {
    std::vector<std::pair<std::string, std::string>> pairs = {
        {"\uFEFF", ""}, {"\u200B", ""}, {"\u00A0", " "}, {"\u3000", " "}};
    constexpr char32_t kFullWidthOffset = 0xFEE0;
    for (char letter = '!'; letter <= '~'; ++letter) {
      append_utf8(pairs.emplace_back("", std::string(1, letter)).first, letter + kFullWidthOffset);
    }
    return pairs;
  }();
  std::string text = name.text();
  if (!std::ranges::all_of(text, absl::ascii_isascii)) absl::StrReplaceAll(kPlainer, &text);
  absl::StripAsciiWhitespace(&text);
  return ascii_lower(text);
}

}  // namespace

json::View body_of(json::View message) {
  if (message["role"]) return message;
  const json::View inner = message[message["lc"] ? "kwargs" : "data"];
  return inner.is_object() ? inner : message;
}

std::string speaker_of(json::View message) {
  // Each lookup reads the whole message, and this is called for every write.
  if (const json::View role = message["role"]) return plainly(role);
  if (const json::View role = body_of(message)["role"]) return plainly(role);
  if (const json::View role = message["info"]["role"]) return plainly(role);  // OpenCode's.
  std::string type = plainly(message["type"]);
  if (type.empty() && message["parts"].is_array() && !message["author"])
    return "user";  // Gemini's default.
  if (type == "constructor") {
    const std::vector<json::View> path = message["id"].elements();
    if (!path.empty()) type = ascii_lower(path.back().text());
  }
  // From the name of a LangChain class, such as AIMessageChunk.
  for (const std::string_view suffix : {"messagechunk", "message"}) {
    for (const std::string_view name : {"human", "ai", "system", "tool", "function"}) {
      if (type.starts_with(name) && type.substr(name.size()) == suffix) return std::string(name);
    }
  }
  return type;
}

bool holds_result(json::View message) {
  const json::View body = body_of(message);
  const json::View content = body["content"];
  return std::ranges::any_of((content ? content : body["parts"]).elements(), [](json::View block) {
    const json::Fields fields(block);
    return fields["type"].text() == "tool_result" || fields["toolResult"] ||
           fields["functionResponse"] || fields["function_response"];
  });
}

Role role_of(json::View message) {
  const std::string speaker = speaker_of(message);
  if (speaker == "system" || speaker == "developer") return Role::kSystem;
  if (speaker != "user" && speaker != "human") return Role::kOther;
  return holds_result(message) ? Role::kOther : Role::kUser;
}

std::optional<std::string_view> role_meant_by(json::View message) {
  constexpr auto kRoles = std::to_array<std::string_view>(
      {"user", "assistant", "system", "developer", "tool", "human", "function", kRetrievedRole});
  const std::string role = speaker_of(message);
  // `user2` is one of several speakers.
  if (role.empty() || std::ranges::count(kRoles, role) > 0 || absl::ascii_isdigit(role.back()) ||
      !body_of(message)["role"]) {
    return std::nullopt;
  }
  std::string letters = role;
  std::erase_if(letters, [](char c) { return absl::ascii_ispunct(c) || c == ' '; });
  const auto near = closest(letters, kRoles);
  // Short words are all near each other: `usher` and `woman` are no slips of the hand.
  const auto has_only_its_letters = [&] {
    return letters.find_first_not_of(std::string(*near) + 's') == letters.npos;
  };
  return near && (near->size() > 5 || has_only_its_letters()) ? near : std::nullopt;
}

bool is_models_role(std::string_view role) {
  return is_among(role, {"assistant", "ai", "model", "gemini", "reasoning"});
}

bool is_from_model(json::View message) { return is_models_role(speaker_of(message)); }

std::string common_role_of(json::View message) {
  std::string role = speaker_of(message);
  if (is_among(role, {"system", "developer"})) return "system";
  if (is_among(role, {"tool", "function"}) || role.ends_with("_output") || holds_result(message))
    return "tool";
  if (is_from_model(message)) return "assistant";
  return is_among(role, {"", "human"}) ? "user" : role;
}

std::string name_in(json::View message) {
  const json::View body = body_of(message);
  const bool is_item = !body["role"] && !body["content"];  // Its `name` is a tool's that it calls.
  return is_item ? "" : whole_characters(body["name"].text());
}

std::string plain_message(std::string_view role, std::string_view text) {
  return json::Object().add("role", role).add("content", text).json();
}

}  // namespace ctxvc::messages
