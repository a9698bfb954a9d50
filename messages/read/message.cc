#include "messages/read/message.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "messages/read/shapes.h"
#include "messages/speaker.h"

namespace ctxvc::messages {

namespace {

// Whoever is not known to be someone else counts as a user.
Speaker speaker_in(std::string_view role) {
  if (is_among(role, {"system", "developer"})) return Speaker::kSystem;
  if (is_among(role, {"tool", "function"})) return Speaker::kTool;
  return is_models_role(role) ? Speaker::kAssistant : Speaker::kUser;
}

// A message with a speaker, and with its content in `content` or `parts`.
class ChatReader {
 public:
  ChatReader(json::View message, const std::string& role)
      : body_(body_of(message)), speaker_(speaker_in(role)), has_role_(bool(body_["role"])) {}

  // Empty if the message has nothing that we know.
  std::optional<PartList> read() {
    const json::View content = body_.take("content");
    const json::View parts = body_.take("parts");
    format_ = format_of(content);
    if (parts.is_array() && (!content || !parts.elements().empty())) {
      const std::vector<json::View> list = parts.elements();
      const bool is_typed =
          std::ranges::any_of(list, [](json::View it) { return bool(it["type"]); });
      (is_typed ? read_ui_parts : read_gemini_parts)(parts, speaker_, parts_);
    } else if (speaker_ == Speaker::kTool && format_ != Format::kAiSdk &&
               !is_anthropic_result(content)) {
      read_result(content);
    } else if (speaker_ == Speaker::kAssistant) {
      read_reply(content);
    } else {
      read_blocks(content, speaker_, format_, parts_);
    }
    if (!content && !parts && parts_.empty() && has_other_text()) return std::nullopt;
    for (Part& part : parts_) {
      if (part.kind != Part::Kind::kText) continue;
      part.name = text_of(body_["name"]);
      if (part.speaker == Speaker::kTool) part.speaker = Speaker::kUser;
    }
    keep_mark();
    return std::move(parts_);
  }

  bool is_item() const { return format_ == Format::kResponses; }

 private:
  std::optional<Format> format_of(json::View content) const {
    if (has_role_ && (body_["tool_calls"] || body_["tool_call_id"])) return Format::kOpenai;
    if (body_["stop_reason"] && has_role_) return Format::kAnthropic;
    if (body_["providerOptions"]) return Format::kAiSdk;
    const std::optional<Format> format = format_of_blocks(content);
    const bool is_typed = body_["type"].text() == "message" && !body_["model"];
    return !format && has_role_ && (is_typed || body_["phase"]) ? Format::kResponses : format;
  }

  static bool is_anthropic_result(json::View content) {
    return std::ranges::any_of(content.elements(), [](json::View block) {
      return block["type"].text() == "tool_result" || block["toolResult"];
    });
  }

  // Whether a message with no content has its words somewhere that we don't look.
  bool has_other_text() {
    take_bookkeeping();
    return !body_.rest().empty();
  }

  void read_result(json::View content) {
    Part part{.kind = Part::Kind::kResult, .speaker = Speaker::kTool};
    part.name = text_of(body_.take_any({"name", "tool_name"}));
    part.id = text_of(body_.take_any({"tool_call_id", "toolCallId", "tool_use_id", "call_id"}));
    // SWE-agent's.
    for (const json::View id : body_["tool_call_ids"].elements()) {
      if (part.id.empty()) part.id = text_of(id);
    }
    part.is_error = body_["is_error"].is_true() || body_["status"].text() == "error";
    read_result_content(content ? content : body_["output"], part);
    part.content.clear();
    parts_.push_back(std::move(part));
  }

  void read_reply(json::View content) {
    read_reasoning();
    read_blocks(content ? content : body_["refusal"], speaker_, format_, parts_);
    read_blocks(body_.take("audio")["transcript"], speaker_, format_, parts_);
    read_calls(body_);
    json::Fields more(body_.take("additional_kwargs"));
    if (std::ranges::count(parts_, Part::Kind::kCall, &Part::kind) == 0) read_calls(more);
    read_langchain_extras(more);
    read_tool_invocations(body_.take("toolInvocations"), parts_);
    if (has_role_) keep_members();
  }

  // The members in which servers of OpenAI's shape give reasoning. Each goes back as it came.
  void read_reasoning() {
    PartList blocks;
    read_blocks(body_["thinking_blocks"], speaker_, Format::kAnthropic, blocks);
    bool has_text = !blocks.empty();
    for (const std::string_view key :
         {"reasoning_content", "reasoning", "thinking", "reasoning_details", "thinking_blocks"}) {
      const json::View value = body_.take(key);
      if (!value) continue;
      Part part{.kind = Part::Kind::kReasoning, .speaker = speaker_, .origin = Format::kOpenai};
      part.extra =
          json::with_whole_characters(json::Object().add(key, json::Raw{value.raw()}).json());
      part.is_whole = true;
      if (value.is_string() && !std::exchange(has_text, true)) part.text = text_of(value);
      const auto is_anthropics = [&](json::View block) {
        return key == "thinking_blocks" || block["format"].text().starts_with("anthropic");
      };
      if (std::ranges::any_of(value.elements(), is_anthropics)) part.signer = Format::kAnthropic;
      parts_.push_back(std::move(part));
    }
    std::ranges::move(blocks, std::back_inserter(parts_));
  }

  // LangChain repeats calls that are also blocks of the content. If the reply was streamed, only
  // the repeat has the arguments.
  void read_calls(json::Fields& holder) {
    std::unordered_map<std::string, size_t> blocks;
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].kind == Part::Kind::kCall && !parts_[i].id.empty()) blocks[parts_[i].id] = i;
    }
    for (const std::string_view key : {"tool_calls", "toolCalls", "invalid_tool_calls"}) {
      for (const json::View each : holder.take(key).elements()) {
        Part call = read_listed_call(each);
        if (const auto block = blocks.find(call.id); block == blocks.end()) {
          parts_.push_back(std::move(call));
        } else if (!is_among(call.text, {"", "{}"})) {
          parts_[block->second].text = std::move(call.text);
        }
      }
    }
    if (const json::View call = holder.take("function_call");
        call.is_object() && blocks.empty() &&
        std::ranges::count(parts_, Part::Kind::kCall, &Part::kind) == 0) {
      parts_.push_back(read_listed_call(call));
    }
  }

  void read_langchain_extras(const json::Fields& more) {
    const json::View signatures = more["__gemini_function_call_thought_signatures__"];
    for (Part& part : parts_) {
      if (part.kind != Part::Kind::kCall || !signatures[part.id].is_string()) continue;
      part.signature = text_of(signatures[part.id]);
      part.signer = Format::kGemini;
    }
    if (const json::View thought = more["reasoning_content"]; thought.is_string()) {
      const std::string member = json::Object().add("reasoning_content", text_of(thought)).json();
      parts_.insert(parts_.begin(), {.kind = Part::Kind::kReasoning,
                                     .speaker = speaker_,
                                     .text = text_of(thought),
                                     .origin = Format::kOpenai,
                                     .extra = member,
                                     .is_whole = true});
    }
  }

  // What a response, a log or an application adds to a message, and no request takes.
  void take_bookkeeping() {
    body_.take_any({"role",
                    "type",
                    "id",
                    "name",
                    "timestamp",
                    "time",
                    "created",
                    "created_at",
                    "createdAt",
                    "metadata",
                    "model",
                    "usage",
                    "finish_reason",
                    "index",
                    "weight",
                    "annotations",
                    "refusal",
                    "status",
                    "info",
                    "cache_control",
                    "agent",
                    "message_type",
                    "thought",
                    "action",
                    "is_demo",
                    "parsed",
                    "logprobs",
                    "cost",
                    "turn_idx",
                    "additional_kwargs",
                    "response_metadata"});
  }

  // A reply's other members go back with it, as a part that has no name.
  void keep_members() {
    if (format_ == Format::kAnthropic || parts_.empty()) return;
    if (format_ == Format::kResponses || format_ == Format::kAiSdk) {
      body_.take_any({"role", "name", "timestamp", "metadata"});
    } else {
      take_bookkeeping();
    }
    const std::string members = json::with_whole_characters(body_.rest());
    if (members.empty()) return;
    parts_.insert(std::ranges::find_if(
                      parts_, [](const Part& part) { return part.kind != Part::Kind::kReasoning; }),
                  {.kind = Part::Kind::kOpaque,
                   .speaker = speaker_,
                   .origin = format_.value_or(Format::kOpenai),
                   .extra = members,
                   .is_whole = true});
  }

  // LiteLLM and the AI SDK let a cache mark stand on the message, for its last block.
  void keep_mark() {
    json::View mark = body_["cache_control"];
    if (!mark) mark = body_["providerOptions"]["anthropic"]["cacheControl"];
    if (mark.is_object() && !parts_.empty()) parts_.back().cache_mark = text_of(mark);
  }

  json::Fields body_;
  Speaker speaker_;
  bool has_role_;  // LangChain's messages have a type instead.
  std::optional<Format> format_;
  PartList parts_;
};

Parts parts_in(json::View message) {
  const std::string role = speaker_of(message);
  const json::Fields fields(message);
  if (!fields["role"]) {
    if (std::optional<Part> item = read_responses_item(message)) return {{std::move(*item)}, true};
    if (role == "gemini") return {read_gemini_cli_reply(fields)};
    // Gemini CLI's notes to its user.
    if (is_among(role, {"info", "warning", "error"}) && fields["timestamp"] && fields["content"]) {
      return {};
    }
    if (role == "user" && fields["timestamp"] && fields["content"].is_array()) {
      Parts parts;
      read_gemini_parts(fields["content"], Speaker::kUser, parts.list);
      return parts;
    }
  }
  const Speaker speaker = speaker_in(role);
  if (speaker != Speaker::kUser || is_among(role, {"user", "human", kRetrievedRole})) {
    ChatReader reader(message, role);
    if (std::optional<PartList> parts = reader.read()) {
      // Whatever blocks retrieved text comes in, it answers no call.
      for (Part& part : role == kRetrievedRole ? std::span(*parts) : std::span<Part>()) {
        part = {.text = std::move(part.text),
                .attachments = std::move(part.attachments),
                .is_retrieved = true};
      }
      return {std::move(*parts), reader.is_item()};
    }
  }
  return {{unread_part(message, speaker == Speaker::kTool ? Speaker::kUser : speaker)}};
}

bool shows_cut(const Part& part) {
  return std::ranges::any_of(std::array{&part.text, &part.signature, &part.extra}, [](auto* text) {
    return text->find(kForgotten) != std::string::npos;
  });
}

}  // namespace

Parts read_parts(json::View message, bool is_cut) {
  Parts parts = parts_in(message);
  if (is_cut && std::ranges::any_of(parts.list, shows_cut))
    std::ranges::for_each(parts.list, &Part::unseal);
  std::erase_if(parts.list, [](const Part& part) {
    const bool needs_content =
        part.kind == Part::Kind::kText || part.kind == Part::Kind::kReasoning;
    const bool is_signed = part.speaker == Speaker::kAssistant && !part.signature.empty();
    return needs_content && is_blank(part.text) && !is_signed && part.attachments.empty() &&
           !part.is_whole;
  });
  if (!parts.list.empty()) parts.hash = std::hash<std::string>()(parts.list[0].text);
  return parts;
}

std::string preview_of(json::View message) {
  constexpr size_t kBytesMax = 60;
  std::string text;
  for (const Part& part : read_parts(message).list) {
    if (part.kind == Part::Kind::kReasoning || part.is_unread || !text.empty()) continue;
    text = part.kind == Part::Kind::kCall ? "calls " + part.name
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

Heading heading_of(json::View message, std::span<const Part> parts) {
  constexpr std::array kLabels = {"system", "user", "assistant", "tool"};
  const std::string role = speaker_of(message);
  const auto said =
      std::ranges::find_if(parts, [](const Part& it) { return it.kind != Part::Kind::kResult; });
  const Speaker speaker = said != parts.end() ? said->speaker
                          : parts.empty()     ? speaker_in(role)
                                              : Speaker::kTool;
  const bool is_other = speaker == Speaker::kUser && !is_among(role, {"user", "human"});
  return {speaker,
          !is_other      ? kLabels.at(static_cast<size_t>(speaker))
          : role.empty() ? "message"
                         : role,
          text_of(body_of(message)["role"] ? body_of(message)["name"] : json::View())};
}

}  // namespace ctxvc::messages
