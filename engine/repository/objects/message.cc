#include "engine/repository/objects/message.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "engine/text/folding.h"

namespace ctxvc {
namespace {

// The start of it, which is far longer than a preview however it is escaped.
std::string first_text(json::View content) {
  constexpr size_t kRawBytesMax = 1024;
  for (const json::View block : content.elements()) {
    if (const json::View text = block["text"]; text.is_string()) return first_text(text);
  }
  if (!content.is_string() || content.raw().size() <= kRawBytesMax) return content.text();
  return json::View(std::string(content.raw().substr(0, kRawBytesMax)) + '"').text();
}

// In OpenAI's shape, LangChain's or Anthropic's.
std::string first_call(json::View body) {
  for (const char* list : {"tool_calls", "content"}) {
    for (const json::View call : body[list].elements()) {
      const json::View name = (call["function"] ? call["function"] : call)["name"];
      if (name.is_string()) return "calls " + name.text();
    }
  }
  return "";
}

}  // namespace

json::View body_of(json::View message) {
  if (message["role"]) return message;
  const json::View inner = message[message["lc"] ? "kwargs" : "data"];
  return inner.is_object() ? inner : message;
}

std::string speaker_of(json::View message) {
  const auto plainly = [](json::View name) {
    return text::fold(text::trimmed(name.text()), text::Spacing::kSingle);
  };
  if (const json::View role = body_of(message)["role"]) return plainly(role);
  std::string type = plainly(message["type"]);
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

Role role_of(json::View message) {
  const std::string speaker = speaker_of(message);
  if (speaker == "system" || speaker == "developer") return Role::kSystem;
  if (speaker != "user" && speaker != "human") return Role::kOther;
  const bool is_result =
      std::ranges::any_of(body_of(message)["content"].elements(),
                          [](json::View block) { return block["type"].text() == "tool_result"; });
  return is_result ? Role::kOther : Role::kUser;
}

std::optional<std::string_view> role_meant_by(json::View message) {
  constexpr auto kRoles = std::to_array<std::string_view>(
      {"user", "assistant", "system", "developer", "tool", "human", "function"});
  const json::View given = body_of(message)["role"];
  const std::string role = speaker_of(message);
  // `user2` is one of several speakers.
  if (!given || role.empty() || std::ranges::count(kRoles, role) > 0 ||
      absl::ascii_isdigit(role.back())) {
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

bool is_from_model(json::View message) {
  const std::string speaker = speaker_of(message);
  return speaker == "assistant" || speaker == "ai" || speaker == "model" || speaker == "reasoning";
}

std::string preview_of(json::View message) {
  constexpr size_t kBytesMax = 60;
  std::string text = first_text(body_of(message)["content"]);
  if (text.empty()) text = first_call(body_of(message));
  std::string shown(utf8_prefix(text, kBytesMax));
  std::ranges::replace_if(
      shown, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  if (shown.size() < text.size()) shown += "...";
  std::string speaker(utf8_prefix(speaker_of(message), kBytesMax));
  if (speaker.empty()) speaker = "message";
  return shown.empty() ? speaker : speaker + ": " + shown;
}

std::string hex(MessageId id) { return fmt::format("{:016x}", raw(id)); }

std::optional<MessageId> parse_message_id(std::string_view text) {
  const auto bytes = text.size() == 2 * sizeof(MessageId) ? from_hex(text) : std::nullopt;
  if (!bytes) return std::nullopt;
  return MessageId{Decoder(*bytes).fixed()};
}

}  // namespace ctxvc
