#include <fmt/core.h>

#include "engine/prompt/render/layout.h"
#include "engine/prompt/render/text.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc::render {
namespace {

bool adapt_for_xml(Part& part) {
  if (part.kind == Part::Kind::kReasoning && is_blank(part.text)) return false;
  part.leave_out_attachments("xml is only text");
  if (part.is_retrieved) return true;
  part.text = xml_element(part);
  part.name.clear();
  return true;
}

messages::Written write_xml(const messages::Request& request) {
  messages::Written written;
  for (const auto entries : {request.system, request.history}) {
    for (const messages::Entry& entry : entries) written.text += entry.part->text;
  }
  return written;
}

}  // namespace

std::string xml_element(const Part& part) {
  constexpr std::array kSpeakers = {"system", "user", "assistant"};
  constexpr std::array kKinds = {"", "reasoning", "tool_call", "tool_result"};
  const char* tag =
      part.kind == Part::Kind::kText ? kSpeakers.at(raw(part.speaker)) : kKinds.at(raw(part.kind));
  return fmt::format("<{0}{1}{2}>{3}</{0}>\n", tag, attribute("name", part.name),
                     attribute("error", part.is_error ? "true" : ""), escaped(part.text));
}

Writer xml_writer() {
  return {.format = messages::Format::kXml,
          .adapt_own = adapt_for_xml,
          .write = write_xml,
          .is_framed = false};
}

}  // namespace ctxvc::render
