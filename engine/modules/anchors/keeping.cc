#include "engine/modules/anchors/keeping.h"

#include <algorithm>

#include "base/error.h"
#include "base/json_writer.h"
#include "engine/modules/anchors/rules.h"
#include "engine/prompt/render/part_renderer.h"

namespace ctxvc::anchors {
namespace {

// Bypasses arbitration: the key is either free or the job's own, and an ancestor's anchor under the
// same key is no competing value.
void put(RuledDraft& draft, FactInput input) {
  input.kind = kKind;
  draft.draft().apply(FactChange{std::string(input.key), draft.make(input)});
}

void remove(RuledDraft& draft, const std::string& key) {
  draft.draft().apply(FactChange{key, nullptr});
}

bool is_unchanged(const State& state, const Entry& input) {
  const Message* message = state.messages().find(input.key);
  return message != nullptr && *message == input.value;
}

size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

Bookmark::Bookmark(const Reading& head, std::string_view name)
    : key_(std::string(kKeyPrefix).append(name)) {
  const Fact* fact = head.state().fact(key_);
  const ValuePtr value = fact != nullptr ? head.readable(fact->value) : nullptr;
  const double position = value ? json::View(value->bytes).number().value_or(-1) : -1;
  if (position < 0 || position > static_cast<double>(head.state().next_position())) return;
  position_ = static_cast<uint64_t>(position);
  moved_by_ = writer_of(fact->value);
}

std::vector<Entry> Bookmark::recent_unread(const State& state, size_t count) const {
  std::vector<Entry> unread;
  const size_t size = state.messages().size();
  for (auto it = state.messages().from_index(size - std::min(size, count)); it != nullptr; ++it) {
    const bool is_new = it->key.position >= position_ || writer_of(it->value.value) > moved_by_;
    if (is_new && it->value.role != Role::kSystem) unread.push_back(*it);
  }
  return unread;
}

std::vector<Entry> Bookmark::next_unread(const State& state, size_t count) const {
  constexpr size_t kReplacedAmongMax = 64;
  std::vector<Entry> unread = recent_unread(state, kReplacedAmongMax);
  std::erase_if(unread, [&](const Entry& it) { return it.key.position >= position_; });
  for (auto it = state.messages().from_key({position_, {}}); it != nullptr && count > 0; ++it) {
    if (it->value.role == Role::kSystem) continue;
    unread.push_back(*it);
    --count;
  }
  return unread;
}

void Bookmark::move(RuledDraft& draft, uint64_t position) const {
  const Fact* fact = draft.draft().state().fact(key_);
  if (fact != nullptr && !is_anchor(key_, *fact)) refuse("a caller has set {}; remove it", key_);
  put(draft, {.key = key_,
              .value = std::to_string(std::max(position, position_)),
              .source = "model:anchors",
              .priority = kRedundantPriority});
}

void store(RuledDraft& draft, std::span<const Anchor> anchors, std::string_view source) {
  const size_t keep = draft.policy().sections.find<policy::Anchors>()->keep;
  const State before = draft.draft().state();
  for (const auto* anchor : anchors_in(before)) {
    if (!is_current(before, *anchor)) remove(draft, anchor->key);
  }
  for (const Anchor& anchor : anchors.last(std::min(anchors.size(), keep))) {
    const auto holds = [&](const Entry& input) { return is_unchanged(before, input); };
    if (draft.draft().state().fact(anchor.key) != nullptr ||
        draft.policy().concerns(anchor.key) != nullptr ||
        !std::ranges::all_of(anchor.inputs, holds) ||
        !privacy::detect(anchor.value, privacy::Detectors().set()).empty()) {
      continue;
    }
    std::vector<std::string> ids;
    for (const Entry& input : anchor.inputs) ids.push_back(hex(input.key.id));
    put(draft, {.key = anchor.key,
                .value = anchor.value,
                .source = source,
                .confidence = anchor.confidence,
                .span = anchor.span,
                .priority = anchor.is_informative ? kInformativePriority : kRedundantPriority,
                .derived_from = {ids.begin(), ids.end()}});
  }
  const State after = draft.draft().state();
  const auto all = anchors_in(after);
  for (size_t i = 0; i + keep < all.size(); ++i) remove(draft, all[i]->key);
}

std::shared_ptr<const messages::Parts> parts_of(const Reading& reading, const Entry& message) {
  return render::cached_parts(reading.context().values(), message.value.value);
}

std::string span_of(size_t part, std::string_view text, size_t begin, size_t end) {
  return json::Object()
      .add("part", part)
      .add("start", characters_in(text.substr(0, begin)))
      .add("end", characters_in(text.substr(0, end)))
      .json();
}

}  // namespace ctxvc::anchors
