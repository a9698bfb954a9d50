#include "messages/call/essence.h"

#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "messages/read/message.h"
#include "messages/speaker.h"

namespace ctxvc::messages {
namespace {

std::string in_one_spelling(std::string_view text) {
  if (json::check(text)) return json::quote(text);
  return json::with_strings(json::minify(text), [](std::string_view spelled) {
    const bool has_escape = spelled.find('\\') != spelled.npos;
    return has_escape ? std::optional(json::quote(json::View(spelled).text())) : std::nullopt;
  });
}

}  // namespace

std::string essence_of(json::View message) {
  using enum Part::Kind;
  const Parts parts = read_parts(message);
  std::string text;
  std::string reasoning;
  json::Array others;
  for (const Part& part : parts.list) {
    if (part.kind == kText) text += part.text;
    if (part.kind == kReasoning) reasoning += part.text;
    if (part.kind == kCall)
      others.add(
          json::Array().add(part.id).add(part.name).add(json::Raw{in_one_spelling(part.text)}));
    if (part.kind == kResult) others.add(json::Array().add(part.id).add(part.text));
    // A client may drop what a provider added to its reply, but the rest is the caller's own.
    if (part.kind == kOpaque && !part.is_members() && (parts.is_item || !is_reply(message)))
      others.add(part.text).add(is_reply(message) ? "" : part.extra);
    for (const Attachment& each : part.attachments) others.add(each.data);
  }
  const std::string_view said = trim_end(text);
  // Reasoning counts only where it is the whole message.
  if (said.empty() && others.empty()) others.add(item_id_of(message)).add(reasoning);
  return json::Array()
      .add(common_role_of(message))
      .add(role_of(message) == Role::kUser ? name_in(message) : "")
      .add(said.substr(std::min(said.find_first_not_of(" \t\r\n"), said.size())))
      .add(others)
      .json();
}

std::string item_id_of(json::View message) { return message["id"].text(); }

bool is_item_reference(json::View message) { return message["type"].text() == "item_reference"; }

bool is_reply(json::View message) {
  const std::string speaker = speaker_of(message);
  return is_models_role(speaker) || speaker.ends_with("_call") || speaker == "item_reference";
}

std::string reply_text(json::View message) {
  Part whole;
  for (const Part& part : read_parts(message).list) {
    if (part.kind == Part::Kind::kText) whole.add_line(part.text);
    if (part.kind == Part::Kind::kCall) whole.add_line(fmt::format("{}({})", part.name, part.text));
  }
  return std::move(whole.text);
}

}  // namespace ctxvc::messages
