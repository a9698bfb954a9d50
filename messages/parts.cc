#include "messages/parts.h"

#include <absl/strings/ascii.h>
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

void Part::unseal() {
  const auto has = [&](std::string_view sign) { return extra.find(sign) != extra.npos; };
  const bool is_item = kind == Kind::kReasoning && origin == Format::kResponses;
  const bool has_sealed_member = has("ignature\":") || has("encrypted") || has("redacted");
  const bool is_blocks_own = kind == Kind::kOpaque && !is_members();
  if (speaker != Speaker::kAssistant || is_blocks_own ||
      (!signer && !is_item && !has_sealed_member))
    return;
  signature.clear();
  signer.reset();
  extra.clear();
  if (is_item) return;
  origin.reset();
  is_whole = false;
}

void Part::add_line(std::string_view line) {
  if (is_blank(line)) return;
  text.append(text.empty() ? "" : "\n").append(line);
  content.clear();
}

void Part::leave_out(std::string_view what) {
  add_line(fmt::format("[omitted: {}]", what));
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

bool is_sealed(std::string_view spelled) {
  constexpr size_t kSealedBytesMin = 200;
  return spelled.size() >= kSealedBytesMin && std::ranges::all_of(spelled, [](char byte) {
           return absl::ascii_isalnum(byte) ||
                  std::string_view("+/=-_.\"").find(byte) != std::string::npos;
         });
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
