#include "engine/context/writing/message_list.h"

#include <algorithm>
#include <unordered_map>

namespace ctxvc {
namespace {

ValueId put_message(RuledDraft& ruled, const MessageKey& key, const WantedMessage& wanted) {
  Draft& draft = ruled.draft();
  if (wanted.value == ValueId::kNone) {
    ruled.replace(key, wanted.bytes, fmt::format("messages[{}]", wanted.place.value_or(0)));
    return draft.state().messages().find(key)->value;
  }
  const Role role = messages::role_of(json::View(ruled.context().values().text(wanted.value)));
  draft.apply(MessageChange{key, Message{wanted.value, role}});
  return wanted.value;
}

}  // namespace

std::vector<ValueId> append_messages(RuledDraft& ruled, std::span<const WantedMessage> wanted) {
  Draft& draft = ruled.draft();
  std::vector<ValueId> stored;
  for (const WantedMessage& each : wanted) {
    const MessageKey key{draft.state().next_position(), ruled.context().random().draw<MessageId>()};
    stored.push_back(put_message(ruled, key, each));
    if (each.place && draft.state().messages().find(key)->role == Role::kUser)
      draft.raise_turn_to(draft.moment().turn + 1);
  }
  return stored;
}

// A commit can't insert a message. So one that goes before others takes the place of one that
// leaves, and if none does, the rest of the list is appended again.
std::vector<ValueId> turn_messages_into(RuledDraft& ruled, std::span<const WantedMessage> wanted) {
  std::vector<std::pair<MessageKey, ValueId>> old;
  std::unordered_map<ValueId, std::vector<size_t>> places;
  for (const auto& [key, message] : ruled.draft().state().messages()) {
    places[message.value].push_back(old.size());
    old.emplace_back(key, message.value);
  }
  size_t last_kept = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (places.contains(wanted[i].value)) last_kept = i;
  }
  std::vector<ValueId> stored;
  size_t place = 0;
  const auto remove_until = [&](size_t end) {
    for (; place < end; ++place) ruled.draft().apply(MessageChange{old[place].first, {}});
  };
  for (; stored.size() < wanted.size() && place < old.size(); ++place) {
    const WantedMessage& each = wanted[stored.size()];
    const std::vector<size_t>& equal = places[each.value];
    if (const auto found = std::ranges::lower_bound(equal, place); found != equal.end()) {
      remove_until(*found);
      stored.push_back(each.value);
    } else if (stored.size() < last_kept ||
               (!each.bytes.empty() &&
                have_same_id(json::View(ruled.context().values().text(old[place].second)),
                             json::View(each.bytes)))) {
      stored.push_back(put_message(ruled, old[place].first, each));
    } else {
      break;
    }
  }
  remove_until(old.size());
  std::ranges::copy(append_messages(ruled, wanted.subspan(stored.size())),
                    std::back_inserter(stored));
  return stored;
}

bool have_same_id(json::View one, json::View other) {
  return one["id"].is_string() && one["id"].raw() == other["id"].raw();
}

}  // namespace ctxvc
