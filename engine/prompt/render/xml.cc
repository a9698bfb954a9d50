#include <fmt/core.h>

#include "engine/prompt/render/text.h"
#include "engine/prompt/render/writer.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc::render {
namespace {

bool adapt_for_xml(Part& part) {
  if (part.kind == Part::Kind::kReasoning && is_blank(part.text)) return false;
  part.leave_out_images();
  part.text = xml_element(part);
  part.name.clear();
  return true;
}

void write_xml(const Layout& layout, Prompt& prompt) {
  for (const Item& item : layout.system) prompt.text += item.piece->text;
  for (const Item& item : layout.history) prompt.text += item.piece->text;
  if (layout.state) prompt.text += layout.state->text;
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

Writer xml_writer() { return {adapt_for_xml, write_xml, false, false}; }

}  // namespace ctxvc::render
