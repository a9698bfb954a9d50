#include "messages/transcript/doubts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/json_fields.h"
#include "base/text.h"
#include "messages/read/message.h"
#include "messages/speaker.h"

namespace ctxvc::transcript {

namespace {

using messages::Part;

// A member that may hold calls or results, in a message in which we found none.
std::string unread_tool_member(json::View message, const messages::Parts& parts) {
  if (parts.has(Part::Kind::kCall) || parts.has(Part::Kind::kResult)) return "";
  for (const auto& [key, value] : messages::body_of(message).members()) {
    const std::string name = ascii_lower(key);
    const bool is_about_tools =
        (name.find("tool") != name.npos || name.find("function") != name.npos) && name != "tools" &&
        name != "functions";
    if (is_about_tools && (!value.elements().empty() || !value.members().empty())) return key;
  }
  return "";
}

}  // namespace

bool is_understood(json::View message) {
  const std::vector<Part> parts = messages::read_parts(message).list;
  return parts.empty() || !std::ranges::all_of(parts, &Part::is_unread);
}

std::string doubt_about(json::View message) {
  const messages::Parts parts = messages::read_parts(message);
  if (const std::string member = unread_tool_member(message, parts); !member.empty()) {
    return fmt::format("a message's {} is stored, but is not read as calls or results{}",
                       in_quotes(member), looks_like(message));
  }
  for (const Part& part : parts.list) {
    if (std::ranges::count(part.attachments, messages::Attachment::Source::kStored,
                           &messages::Attachment::source) > 0) {
      return "a message names an uploaded file, which no transcript holds; to move a context with "
             "its files, use `bundle`";
    }
  }
  const auto unread = std::ranges::find_if(parts.list, &Part::is_unread);
  if (unread == parts.list.end()) return "";
  if (unread->kind == Part::Kind::kOpaque) {
    return fmt::format("a block of the unknown type {} is stored, but only {} will get it as it is",
                       in_quotes(unread->name), name_of(*unread->origin));
  }
  const bool is_whole = unread->text == json::with_whole_characters(message.raw());
  const std::string kind =
      is_whole ? messages::speaker_of(message) : json::View(unread->text)["type"].text();
  return fmt::format(
      "a {} of the unknown {} {} is stored, but a prompt will show it as JSON text{}",
      is_whole ? "message" : "block", is_whole ? "role or shape" : "type", in_quotes(kind),
      looks_like(message));
}

std::string looks_like(json::View value) {
  const json::Fields fields(value);
  const auto has_part_with = [&](std::string_view key) {
    return std::ranges::any_of(fields["parts"].elements(),
                               [&](json::View part) { return bool(part[key]); });
  };
  const std::pair<bool, std::string_view> signs[] = {
      {has_part_with("part_kind"), "Pydantic AI's"},
      {fields["role"] && has_part_with("content"), "OpenTelemetry's"},
      {fields["source"] && fields["type"].text().ends_with("Message"), "AutoGen's"},
      {fields["role"] && fields["items"], "Semantic Kernel's"},
      {fields["role"] && fields["blocks"], "LlamaIndex's"},
      {fields["role"] && fields["contents"], "Microsoft Agent Framework's"},
      {fields["ts"] && (fields["say"] || fields["ask"]), "Cline's"},
      {fields["message_type"] && !fields["role"], "Letta's"},
      {fields["source"] && (fields["action"] || fields["observation"]), "OpenHands'"},
      {fields["author"] && fields["content"]["parts"], "Google ADK's"},
      {fields["requests"] && fields["responderUsername"], "GitHub Copilot's"},
      {fields["steps"] && fields["schema_version"], "ATIF's"},
      {fields["resourceSpans"].is_array(), "OpenTelemetry's"},
      {fields["channel_values"].is_object(), "LangGraph's checkpoint"}};
  for (const auto& [is_shown, name] : signs) {
    if (is_shown) return fmt::format("; this looks like {} format, which ctxvc doesn't read", name);
  }
  return "";
}

}  // namespace ctxvc::transcript
