#include "cli/chat.h"

#include <fmt/format.h>

#include "messages/read/message.h"
#include "messages/speaker.h"

namespace ctxvc::cli {

namespace {

using messages::Part;
using messages::Speaker;

Style style_of(Speaker speaker) {
  if (speaker == Speaker::kUser) return Style::kCyan;
  return speaker == Speaker::kAssistant ? Style::kMagenta : Style::kBlue;
}

}  // namespace

void print_message(Page& page, std::string_view message, const Span& margin) {
  const auto styled = [&](Style own) { return margin.style == Style::kPlain ? own : margin.style; };
  const auto say = [&](const std::string& text, Style style) {
    if (!text.empty()) page.block({margin.text + "  ", margin.style}, text, styled(style));
  };
  const std::vector<Part> parts = messages::read_parts(json::View(message)).list;
  const auto [speaker, label, name] = messages::heading_of(json::View(message), parts);
  Line heading = {margin, {label, styled(style_of(speaker))}};
  if (!name.empty()) heading.emplace_back(fmt::format(" ({})", name), styled(Style::kDim));
  page.line(heading);

  for (const Part& part : parts) {
    if (part.kind == Part::Kind::kCall) {
      say(fmt::format("-> {}({})", part.name, part.text), Style::kYellow);
      continue;
    }
    const bool is_thought = part.kind == Part::Kind::kReasoning;
    if (is_thought && part.is_whole && part.text.empty()) continue;
    if (is_thought) say("[thinking]", Style::kDim);
    if (part.kind == Part::Kind::kResult && !part.id.empty()) {
      say(fmt::format("<- {} {}", part.is_error ? "error from" : "result of", part.id),
          Style::kYellow);
    }
    say(part.text, is_thought || part.is_unread || part.kind == Part::Kind::kOpaque
                       ? Style::kDim
                       : Style::kPlain);
    for (const messages::Attachment& each : part.attachments) {
      const std::string_view noun = each.noun().substr(each.noun().rfind(' ') + 1);
      const bool has_label =
          !each.name.empty() || each.source == messages::Attachment::Source::kStored;
      say(fmt::format("[{}{}]", noun, has_label ? " " + each.label() : ""), Style::kDim);
    }
  }
}

}  // namespace ctxvc::cli
