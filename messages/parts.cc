#include "messages/parts.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>

#include "base/json.h"
#include "base/text.h"
#include "messages/speaker.h"

namespace ctxvc::messages {
namespace {

using json::View;
using Kind = Part::Kind;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_given(View value) { return value && value.type() != json::Type::kNull; }

View first_given(View object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const View value = object[key]; is_given(value)) return value;
  }
  return {};
}

// A string's text, or any other value's JSON.
std::string text_of(View value) {
  if (!is_given(value)) return "";
  return value.is_string() ? whole_characters(value.text())
                           : json::with_whole_characters(value.raw());
}

bool shows_cut(std::string_view text) { return text.find(kForgotten) != std::string_view::npos; }

bool is_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '+' || c == '/';
  });
}

// Empty unless both providers take it.
std::optional<Image> image_in(View block) {
  constexpr size_t kBase64BytesMax = 5'000'000;
  const View holder = block["source"].is_object()      ? block["source"]
                      : block["image_url"].is_object() ? block["image_url"]
                                                       : block;
  Image image{.detail = holder["detail"].text()};
  if (!is_among(image.detail, {"low", "high", "auto"})) image.detail.clear();
  image.source = text_of(first_given(holder, {"url", "image_url"}));
  if (shows_cut(image.source)) return std::nullopt;
  if (image.source.starts_with("https://") || image.source.starts_with("http://")) return image;

  constexpr std::string_view kScheme = "data:";
  constexpr std::string_view kEncoding = ";base64,";
  if (const size_t end = image.source.find(kEncoding);
      image.source.starts_with(kScheme) && end != std::string::npos) {
    image.media_type = image.source.substr(kScheme.size(), end - kScheme.size());
    image.source.erase(0, end + kEncoding.size());
  } else {
    image.media_type = first_given(holder, {"media_type", "mime_type"}).text();
    image.source = text_of(first_given(holder, {"data", "base64"}));
  }
  const bool usable =
      is_among(image.media_type, {"image/png", "image/jpeg", "image/gif", "image/webp"}) &&
      image.source.size() <= kBase64BytesMax && is_base64(image.source);
  return usable ? std::optional(std::move(image)) : std::nullopt;
}

void add_text(Part& part, std::string_view text) {
  if (!is_blank(text)) part.text.append(part.text.empty() ? "" : "\n").append(text);
}

// Adds a block that is neither a call, a result nor reasoning.
void add_content(Part& part, View block) {
  const std::string type = block["type"].text();
  if (is_among(type, {"image", "image_url", "input_image", "computer_screenshot"})) {
    std::optional<Image> image = image_in(block);
    if (!image) return part.leave_out("an image");
    part.images.push_back(std::move(*image));
  } else if (type == "document" && block["source"]["type"].text() == "text") {
    add_text(part, text_of(block["source"]["data"]));
  } else if (is_among(type, {"document", "file", "input_file", "audio", "input_audio", "video"})) {
    part.leave_out(type.ends_with("audio") ? "audio" : "a file");
  } else {
    const View text = first_given(block, {"text", "refusal"});
    const bool is_text = text.is_string() && (type.ends_with("text") || type == "refusal" ||
                                              block.members().size() == 1);
    add_text(part, text_of(is_text ? text : block));
    part.is_unread = part.is_unread || (!is_text && is_given(block) && !block.is_string());
  }
}

// From the call itself, or from the `function` inside it.
Part call_in(View call) {
  const View inner = first_given(call, {"function", "custom"});
  const View body = inner.is_object() ? inner : call;
  const View name = body["name"];
  return {.kind = Kind::kCall,
          .speaker = Speaker::kAssistant,
          .text = text_of(first_given(body, {"arguments", "input", "args", "action"})),
          .name = text_of(name ? name : call["type"]),
          .id = text_of(first_given(call, {"call_id", "id"}))};
}

Part result_in(View result) {
  Part part{.kind = Kind::kResult,
            .speaker = Speaker::kTool,
            .name = text_of(result["name"]),
            .id = text_of(first_given(result, {"tool_call_id", "tool_use_id", "call_id"})),
            .is_error = result["is_error"].is_true() || result["status"].text() == "error"};
  const View content = first_given(result, {"content", "output"});
  const std::vector<View> blocks = content.elements();
  // A list of blocks, rather than a tool's own list of data.
  const bool has_blocks = std::ranges::any_of(blocks, [](View block) {
    const std::string type = block["type"].text();
    return (type.ends_with("text") && block["text"]) || type == "document" ||
           (type.find("image") != std::string::npos &&
            first_given(block, {"source", "image_url", "data", "base64"}));
  });
  if (has_blocks) {
    for (const View block : blocks) add_content(part, block);
  } else if (content["type"].text() == "computer_screenshot") {
    add_content(part, content);
  } else {
    part.text = text_of(content);
  }
  return part;
}

Part reasoning_in(View block) {
  Part part{.kind = Kind::kReasoning, .speaker = Speaker::kAssistant};
  part.is_redacted = block["type"].text() == "redacted_thinking";
  part.signature = text_of(block[part.is_redacted ? "data" : "signature"]);
  part.text = text_of(first_given(block, {"thinking", "reasoning"}));
  for (const View each : block["summary"].elements()) add_text(part, text_of(each["text"]));
  return part;
}

class Reader {
 public:
  Reader(Speaker speaker, std::string name) : speaker_(speaker), name_(std::move(name)) {}

  void read_content(View content) {
    if (!content.is_array()) return read_block(content);
    for (const View block : content.elements()) read_block(block);
  }

  // LangChain repeats calls that are also blocks of the content.
  void read_calls(View body) {
    std::unordered_set<std::string> known;
    for (const Part& part : parts) known.insert(part.id);
    for (const std::string_view key : {"tool_calls", "invalid_tool_calls"}) {
      for (const View each : body[key].elements()) {
        Part call = call_in(each);
        if (call.id.empty() || !known.contains(call.id)) parts.push_back(std::move(call));
      }
    }
    if (const View call = body["function_call"]; call.is_object()) parts.push_back(call_in(call));
  }

  std::vector<Part> parts;

 private:
  void read_block(View block) {
    const std::string type = block["type"].text();
    const bool is_model = speaker_ == Speaker::kAssistant;
    if (type == "tool_result" && speaker_ != Speaker::kSystem) {
      parts.push_back(result_in(block));
    } else if (is_model && is_among(type, {"tool_use", "tool_call", "function_call"})) {
      parts.push_back(call_in(block));
    } else if (is_model && is_among(type, {"thinking", "redacted_thinking", "reasoning"})) {
      parts.push_back(reasoning_in(block));
    } else {
      if (parts.empty() || parts.back().kind != Kind::kText || !parts.back().images.empty()) {
        parts.push_back({.speaker = speaker_, .name = name_});
      }
      add_content(parts.back(), block);
      if (speaker_ != Speaker::kUser) parts.back().leave_out_images();
    }
  }

  Speaker speaker_;
  std::string name_;
};

// Of a message that is not a tool's. Whoever is not known to be the model counts as a user.
Speaker speaker_in(View message, std::string_view role) {
  if (role_of(message) == Role::kSystem) return Speaker::kSystem;
  return is_from_model(message) || role.ends_with("_call") ? Speaker::kAssistant : Speaker::kUser;
}

std::vector<Part> parts_of(View message) {
  const std::string role = speaker_of(message);
  const View body = body_of(message);
  if (role == "reasoning") return {reasoning_in(body)};
  if (is_among(role, {"function_call", "custom_tool_call", "local_shell_call", "computer_call"})) {
    return {call_in(body)};
  }
  if (is_among(role, {"tool", "function"}) || role.ends_with("_call_output")) {
    return {result_in(body)};
  }

  const Speaker speaker = speaker_in(message, role);
  Reader reader(speaker, text_of(body["name"]));
  const bool is_chat = is_among(role, {"user", "human"}) || speaker != Speaker::kUser;
  if (const View thought = body["reasoning_content"]; thought.is_string()) {
    reader.parts.push_back(
        {.kind = Kind::kReasoning, .speaker = speaker, .text = text_of(thought)});
  }
  if (is_chat) reader.read_content(first_given(body, {"content", "refusal"}));
  const auto has_calls = [&] {
    return std::ranges::find(reader.parts, Kind::kCall, &Part::kind) != reader.parts.end();
  };
  if (speaker == Speaker::kAssistant) reader.read_calls(body);
  if (speaker == Speaker::kAssistant && !has_calls()) reader.read_calls(body["additional_kwargs"]);
  if (is_chat && (body["content"] || has_calls())) return std::move(reader.parts);
  return {{.speaker = speaker, .text = text_of(message), .is_unread = true}};
}

}  // namespace

size_t Part::size_bytes() const {
  size_t bytes = text.size() + name.size() + id.size() + signature.size();
  for (const Image& image : images) bytes += image.source.size();
  return bytes;
}

void Part::leave_out(std::string_view what) {
  add_text(*this, fmt::format("[omitted: {}]", what));
  is_partial = true;
}

void Part::leave_out_images() {
  if (images.empty()) return;
  leave_out(images.size() == 1 ? "an image" : fmt::format("{} images", images.size()));
  images.clear();
}

bool Parts::has(Part::Kind kind) const {
  return std::ranges::find(list, kind, &Part::kind) != list.end();
}

size_t Parts::memory_bytes() const {
  size_t bytes = sizeof(Parts);
  for (const Part& part : list) bytes += sizeof(Part) + part.size_bytes();
  return bytes;
}

Parts read_parts(View message, bool is_cut) {
  Parts parts{parts_of(message)};
  // A provider refuses the whole request if a signature no longer matches.
  for (Part& part : parts.list) {
    if (is_cut && (shows_cut(part.text) || shows_cut(part.signature))) part.signature.clear();
  }
  std::erase_if(parts.list, [](const Part& part) {
    const bool needs_content = part.kind == Kind::kText || part.kind == Kind::kReasoning;
    return needs_content && is_blank(part.text) && part.signature.empty() && part.images.empty();
  });
  // Without it, the model would go on with its own last message.
  if (parts.list.empty() && role_of(message) == Role::kUser) parts.list = {{.text = "[empty]"}};
  if (!parts.list.empty()) parts.hash = std::hash<std::string>()(parts.list[0].text);
  return parts;
}

std::string preview_of(View message) {
  constexpr size_t kBytesMax = 60;
  std::string text;
  for (const Part& part : parts_of(message)) {
    if (part.kind == Kind::kReasoning || part.is_unread || !text.empty()) continue;
    text = part.kind == Kind::kCall ? "calls " + part.name
                                    : std::string(utf8_prefix(part.text, 2 * kBytesMax));
  }
  std::string shown(utf8_prefix(text, kBytesMax));
  std::ranges::replace_if(
      shown, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  if (shown.size() < text.size()) shown += "...";
  std::string speaker(utf8_prefix(speaker_of(message), kBytesMax));
  if (speaker.empty()) speaker = "message";
  return shown.empty() ? speaker : speaker + ": " + shown;
}

Heading heading_of(View message, std::span<const Part> parts) {
  constexpr std::array kLabels = {"system", "user", "assistant", "tool"};
  const std::string role = speaker_of(message);
  const auto said =
      std::ranges::find_if(parts, [](const Part& it) { return it.kind != Kind::kResult; });
  const Speaker speaker = said != parts.end() ? said->speaker
                          : parts.empty()     ? speaker_in(message, role)
                                              : Speaker::kTool;
  const bool is_other = speaker == Speaker::kUser && !is_among(role, {"user", "human"});
  return {speaker,
          !is_other      ? kLabels.at(static_cast<size_t>(speaker))
          : role.empty() ? "message"
                         : role,
          text_of(body_of(message)["role"] ? body_of(message)["name"] : View())};
}

}  // namespace ctxvc::messages
