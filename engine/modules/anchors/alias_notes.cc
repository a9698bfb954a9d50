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
std::vector<Slot> recent_texts(const State::Messages& messages, const Press& press) {
  std::vector<Slot> slots;
  size_t users = 0;
  for (size_t age = 0; age < std::min(messages.size(), kMessagesMax) && users < kUsersMax; ++age) {
    const Message& message = messages.at_index(messages.size() - 1 - age).value;
    if (message.role != Role::kUser) continue;
    ++users;
    Slot slot{.value = message.value, .parts = press.parts(message.value)};
    for (; slot.parts && slot.part < slot.parts->list.size(); ++slot.part) {
      if (slot.stored().kind == Part::Kind::kText) slots.push_back(slot);
    }
  }
  return slots;
}

// Whether the spelling is there only as a part of something personal.
bool is_masked(const Slot& slot, std::string_view said, const Press& press) {
  if (press.rules().mask.none()) return false;
  const PiecePtr piece = press.piece(slot, kUncapped);
  return !has_mention(piece->text, said) && !has_mention(piece->text, escaped(said));
}

}  // namespace

std::vector<std::string> alias_notes(const Reading& reading, const policy::Policy& policy,
                                     const Press& press) {
  std::vector<std::string> lines;
  const auto aliases = aliases_in(reading, policy);
  if (!aliases) return lines;
  const std::string& key = policy.sections.find<policy::Anchors>()->aliases;
  const std::string mark = trust_mark(trust_at(*reading.find(key)->fact, reading.moment().time));

  std::unordered_set<const entities::Phrases::Entry*> seen;
  size_t bytes = 0;
  for (const Slot& slot : recent_texts(reading.state().messages(), press)) {
    const std::string_view text = utf8_prefix(slot.stored().text, kBytesMax - bytes);
    bytes += text.size();
    for (const auto& [begin, end, entry] : aliases->spellings.find(text)) {
      if (lines.size() == kLinesMax) return lines;
      const std::string_view said = text.substr(begin, end - begin);
      if (!seen.insert(entry).second || is_masked(slot, said, press)) continue;
      const auto ids = std::span(entry->meanings).first(std::min(entry->meanings.size(), kIdsMax));
      const std::string meaning = fmt::format("{}", fmt::join(ids, " or "));
      lines.push_back(fmt::format("<fact{}{}{}>{}</fact>\n", attribute("key", key), mark,
                                  attribute("for", said),
                                  escaped_line(masked(meaning, press.rules().mask))));
    }
  }
  return lines;
}

}  // namespace ctxvc::anchors
