#include "engine/modules/anchors/alias_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "engine/modules/anchors/aliases.h"
#include "engine/prompt/render/grader.h"
#include "engine/prompt/render/notes.h"
#include "engine/prompt/render/text.h"

namespace ctxvc::anchors {
namespace {

using namespace render;

constexpr size_t kMessagesMax = 64;
constexpr size_t kUsersMax = 8;
constexpr size_t kBytesMax = size_t{16} << 10;
constexpr size_t kLinesMax = 16;
constexpr size_t kIdsMax = 4;

// The texts of the user's last few messages, newest first.
std::vector<PartRef> recent_texts(const State::Messages& messages,
                                  const PartRenderer& part_renderer) {
  std::vector<PartRef> refs;
  size_t users = 0;
  for (size_t age = 0; age < std::min(messages.size(), kMessagesMax) && users < kUsersMax; ++age) {
    const Message& message = messages.at_index(messages.size() - 1 - age).value;
    if (message.role != Role::kUser) continue;
    ++users;
    PartRef ref{.value = message.value, .parts = part_renderer.parts(message.value)};
    for (; ref.parts && ref.part < ref.parts->list.size(); ++ref.part) {
      if (ref.stored().kind == Part::Kind::kText) refs.push_back(ref);
    }
  }
  return refs;
}

// Whether the spelling occurs only inside personal data that the prompt masks.
bool is_masked(const PartRef& ref, std::string_view said, const PartRenderer& part_renderer) {
  if (part_renderer.rules().mask.none()) return false;
  const RenderedPartPtr piece = part_renderer.piece(ref, kUncapped);
  return !has_mention(piece->text, said) && !has_mention(piece->text, escaped(said));
}

}  // namespace

std::vector<std::string> alias_notes(const Reading& reading, const policy::Policy& policy,
                                     const PartRenderer& part_renderer) {
  std::vector<std::string> lines;
  const auto aliases = aliases_in(reading, policy);
  if (!aliases) return lines;
  const std::string& key = policy.sections.find<policy::Anchors>()->aliases;
  const std::string mark = trust_mark(trust_at(*reading.find(key)->fact, reading.moment().time));

  std::unordered_set<const entities::Phrases::Entry*> seen;
  size_t bytes = 0;
  for (const PartRef& ref : recent_texts(reading.state().messages(), part_renderer)) {
    const std::string_view text = utf8_prefix(ref.stored().text, kBytesMax - bytes);
    bytes += text.size();
    for (const auto& [begin, end, entry] : aliases->spellings.find(text)) {
      if (lines.size() == kLinesMax) return lines;
      const std::string_view said = text.substr(begin, end - begin);
      if (!seen.insert(entry).second || is_masked(ref, said, part_renderer)) continue;
      const auto ids = std::span(entry->meanings).first(std::min(entry->meanings.size(), kIdsMax));
      const std::string meaning = fmt::format("{}", fmt::join(ids, " or "));
      lines.push_back(fmt::format("<fact{}{}{}>{}</fact>\n", attribute("key", key), mark,
                                  attribute("for", said),
                                  escaped_line(masked(meaning, part_renderer.rules().mask))));
    }
  }
  return lines;
}

}  // namespace ctxvc::anchors
