#include "messages/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace ctxvc::messages {

size_t Part::size_bytes() const {
  size_t bytes =
      text.size() + name.size() + id.size() + extra.size() + content.size() + signature.size();
  for (const Attachment& each : attachments) bytes += each.data.size() + each.extra.size();
  return bytes;
}

void Part::add_line(std::string_view line) {
  if (!is_blank(line)) text.append(text.empty() ? "" : "\n").append(line);
}

void Part::leave_out(std::string_view what) {
  add_line(fmt::format("[omitted: {}]", what));
  content.clear();
  is_partial = true;
}

void Part::leave_out(const Attachment& attachment, std::string_view why) {
  leave_out(attachment.noun());
  warnings.push_back(fmt::format("{} is not sent: {}", attachment.label(), why));
}

void Part::leave_out_attachments(const std::function<std::string(const Attachment&)>& why_not) {
  std::erase_if(attachments, [&](const Attachment& attachment) {
    const std::string why = why_not(attachment);
    if (!why.empty()) leave_out(attachment, why);
    return !why.empty();
  });
}

void Part::leave_out_attachments(std::string_view why) {
  leave_out_attachments([&](const Attachment&) { return std::string(why); });
}

bool Parts::has(Part::Kind kind) const {
  return std::ranges::find(list, kind, &Part::kind) != list.end();
}

size_t Parts::memory_bytes() const {
  size_t bytes = sizeof(Parts);
  for (const Part& part : list) bytes += sizeof(Part) + part.size_bytes();
  return bytes;
}

}  // namespace ctxvc::messages
