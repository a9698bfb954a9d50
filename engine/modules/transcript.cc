#include "engine/modules/transcript.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.h"
#include "engine/modules/personal.h"
#include "engine/prompt/render/text.h"
#include "messages/read/message.h"

namespace ctxvc::jobs {
namespace {

using Kind = messages::Part::Kind;

constexpr size_t kReadBytesMax = size_t{64} << 10;
// Far less is returned than is read. A secret that the read limit cuts in two would escape the
// mask, but it can't be in the returned part.
constexpr size_t kMaskedBytesMax = size_t{16} << 10;
constexpr size_t kPartsPerMessageMax = 64;
constexpr size_t kToolBytesMax = 64;

std::string_view role_name(const MaskedPart& part) {
  if (part.kind == Kind::kCall) return "tool_call";
  if (part.kind == Kind::kResult || part.speaker == messages::Speaker::kTool) {
    return "tool_result";
  }
  return part.speaker == messages::Speaker::kUser ? "user" : "assistant";
}

// The greatest length to which texts can be cut so that they fit together.
size_t fair_share(std::span<const MaskedPart> parts, size_t room) {
  std::vector<size_t> sizes;
  for (const MaskedPart& part : parts) sizes.push_back(part.text.size());
  std::ranges::sort(sizes);
  for (size_t i = 0; i < sizes.size(); room -= sizes[i++]) {
    if (const size_t share = room / (sizes.size() - i); sizes[i] > share) return share;
  }
  return SIZE_MAX;
}

}  // namespace

Mask::Mask(const Reading& reading, const policy::Policy& policy) {
  std::set<std::string> texts = personal_texts(reading, policy);
  if (texts.empty()) return;
  // The detectors go first, so a value that they find a part of must be sought as they leave it.
  for (const std::string& text : std::set(texts)) {
    std::string rest = render::masked(text, privacy::Detectors().set());
    if (rest != render::kMasked) texts.insert(std::move(rest));
  }
  // A short name is masked even at the price of a word that happens to contain it.
  personal_.emplace(std::vector(texts.begin(), texts.end()), privacy::Bounds::kInsideWords,
                    render::kMasked);
}

std::string Mask::operator()(std::string_view text) const {
  std::string left(utf8_prefix(text, kReadBytesMax));
  // Detectors go first, since a short value may be a part of what they would find.
  left = render::masked(std::move(left), privacy::Detectors().set());
  if (auto cut = personal_ ? personal_->redact(left) : std::nullopt) left = std::move(cut->bytes);
  return clipped(left, kMaskedBytesMax);
}

std::vector<MaskedPart> masked_parts_of(const Reading& reading, const Mask& mask,
                                        std::span<const State::Messages::Entry> messages) {
  std::vector<MaskedPart> masked;
  for (const auto& [key, message] : messages) {
    const ValuePtr value = reading.readable(message.value);
    if (!value || message.role == Role::kSystem) continue;
    messages::Parts parts =
        messages::read_parts(json::View(value->bytes), value->status == Value::Status::kRedacted);
    parts.list.resize(std::min(parts.list.size(), kPartsPerMessageMax));
    for (messages::Part& part : parts.list) {
      // Retrieved text lasts for one turn, so nothing that lasts longer is made from it.
      if (part.kind == Kind::kReasoning || part.is_retrieved || part.is_members()) continue;
      if (part.kind == Kind::kOpaque) part.kind = Kind::kText;
      part.leave_out_attachments("the job reads only text");
      const std::string tool = part.kind == Kind::kText ? "" : mask(part.name);
      masked.push_back(
          {key.id, part.kind, part.speaker, clipped(tool, kToolBytesMax), mask(part.text)});
    }
  }
  return masked;
}

std::string transcript(std::span<const MaskedPart> parts, size_t text_bytes_max) {
  const size_t share = fair_share(parts, text_bytes_max);
  const auto to_json = [&](const MaskedPart& part) {
    return json::Object()
        .add("id", hex(part.message))
        .add("role", role_name(part))
        .add_if_any("tool", part.tool)
        .add("text", clipped(part.text, share));
  };
  return json::Array::of(parts, to_json).json();
}

std::string clipped(std::string_view text, size_t bytes_max) {
  return std::string(utf8_prefix(text, bytes_max)) + (text.size() > bytes_max ? "…" : "");
}

}  // namespace ctxvc::jobs
