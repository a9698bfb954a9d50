#include "engine/context/graph/message_edit.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/repository/graph/packing.h"
#include "engine/repository/history/attachments.h"
#include "engine/text/redaction/earlier_cuts.h"

namespace ctxvc::graph {
namespace {

using json::View;

// A message of the new list: a stored one, or else new bytes.
struct Wanted {
  ValueId value{};
  std::string bytes;
  std::optional<size_t> place_in_edit;
};

class MessageEditor {
 public:
  MessageEditor(RuledDraft& ruled, const MessageEdit& edit, std::span<const ValueId> recent)
      : ruled_(ruled), context_(ruled.context()), edit_(edit), recent_(recent) {
    result_.added.resize(edit.add.size());
  }

  EditedMessages append_only() && {
    for (const Wanted& each : added({})) append(each);
    return std::move(result_);
  }

  EditedMessages rewrite(const State::Messages& parent, bool keeps_cuts) && {
    std::unordered_multiset<ValueId> to_drop;
    if (edit_.drop) to_drop.insert(edit_.drop->begin(), edit_.drop->end());
    // The saver drops the end of its list, and the same message may be in it twice.
    std::vector<ValueId> all;
    for (const auto& [key, message] : parent) all.push_back(message.value);
    std::unordered_set<ValueId> known(all.begin(), all.end());
    std::vector<Wanted> wanted;
    std::optional<size_t> kept_after;
    for (auto id = all.rbegin(); id != all.rend(); ++id) {
      if (!edit_.drop || to_drop.extract(*id)) {
        dropped_.push_back(*id);
        kept_after = wanted.size();
      } else {
        wanted.push_back({*id});
      }
    }
    std::ranges::reverse(wanted);
    std::ranges::reverse(dropped_);
    std::vector<Wanted> more = added(known);
    recognise(more, keeps_cuts);
    wanted.insert(wanted.end() - static_cast<ptrdiff_t>(kept_after.value_or(0)),
                  std::move_iterator(more.begin()), std::move_iterator(more.end()));
    turn_into(wanted);
    return std::move(result_);
  }

 private:
  std::vector<Wanted> added(const std::unordered_set<ValueId>& known) {
    std::vector<Wanted> all;
    for (const View each : edit_.add) {
      Wanted& it = all.emplace_back(Wanted{.place_in_edit = all.size()});
      if (each.is_object()) {
        it.bytes = each.raw();
        const auto same = std::ranges::find_if(
            recent_, [&](ValueId id) { return context_.values().text(id) == it.bytes; });
        if (same != recent_.end()) it.value = *same;
      } else if (it.value = number_in(each); !known.contains(it.value)) {
        message_meant(context_, each);
      }
    }
    return all;
  }

  // Finds the new messages that are among the dropped ones, or are so but for a cut.
  void recognise(std::vector<Wanted>& added, bool keeps_cuts) {
    if (std::ranges::none_of(added, [](const Wanted& it) { return it.value == ValueId::kNone; }))
      return;
    std::unordered_set<ValueId> taken;
    for (const Wanted& each : added) taken.insert(each.value);
    std::erase_if(dropped_, [&](ValueId id) { return taken.contains(id); });
    context_.values().prefetch(dropped_);
    std::vector<std::pair<ValueId, ValuePtr>> cut;
    std::unordered_map<std::string, ValueId> by_bytes;
    for (const ValueId id : dropped_) {
      const ValuePtr value = as_it_came(context_, context_.values().readable(id));
      if (value) by_bytes.emplace(value->bytes, id);
      if (value && keeps_cuts && privacy::count_cuts(value->bytes) > 0) cut.emplace_back(id, value);
    }
    for (Wanted& each : added) {
      if (each.value != ValueId::kNone) continue;
      if (const auto same = by_bytes.find(each.bytes); same != by_bytes.end()) {
        each.value = same->second;
      } else if (!cut.empty()) {
        carry_cuts(each, cut);
      }
    }
  }

  // A message's stored form has its id or, failing that, is the same but for the cuts.
  void carry_cuts(Wanted& wanted, std::vector<std::pair<ValueId, ValuePtr>>& cut) {
    const View given(wanted.bytes);
    for (auto each = cut.begin(); each != cut.end(); ++each) {
      const View stored(each->second->bytes);
      std::string carried = privacy::with_earlier_cuts(stored, given);
      const bool is_same = json::equivalent(View(carried), stored);
      if (!is_same && !have_one_id(stored, given)) continue;
      if (is_same) wanted.value = each->first;
      wanted.bytes = std::move(carried);
      result_.are_as_given = false;
      cut.erase(each);
      return;
    }
  }

  static bool have_one_id(View one, View other) {
    return one["id"].is_string() && one["id"].raw() == other["id"].raw();
  }

  // A commit can't insert a message. So one that goes before others takes the place of one that
  // leaves, and if none does, the rest of the list is appended again.
  void turn_into(const std::vector<Wanted>& wanted) {
    std::vector<std::pair<MessageKey, ValueId>> old;
    std::unordered_map<ValueId, std::vector<size_t>> places;
    for (const auto& [key, message] : ruled_.draft().state().messages()) {
      places[message.value].push_back(old.size());
      old.emplace_back(key, message.value);
    }
    size_t last_kept = 0;
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (places.contains(wanted[i].value)) last_kept = i;
    }
    size_t next = 0;
    size_t place = 0;
    const auto remove_until = [&](size_t end) {
      for (; place < end; ++place) ruled_.draft().apply(MessageChange{old[place].first, {}});
    };
    for (; next < wanted.size() && place < old.size(); ++next, ++place) {
      const Wanted& each = wanted[next];
      const std::vector<size_t>& equal = places[each.value];
      if (const auto found = std::ranges::lower_bound(equal, place); found != equal.end()) {
        remove_until(*found);
        note(each, each.value);
      } else if (next < last_kept ||
                 (!each.bytes.empty() &&
                  have_one_id(View(context_.values().text(old[place].second)), View(each.bytes)))) {
        put(old[place].first, each);
      } else {
        break;
      }
    }
    remove_until(old.size());
    for (; next < wanted.size(); ++next) append(wanted[next]);
  }

  void put(const MessageKey& key, const Wanted& wanted) {
    Draft& draft = ruled_.draft();
    if (wanted.value != ValueId::kNone) {
      const Role role = messages::role_of(View(context_.values().text(wanted.value)));
      draft.apply(MessageChange{key, Message{wanted.value, role}});
      return note(wanted, wanted.value);
    }
    ruled_.replace(key, wanted.bytes,
                   fmt::format("messages[{}]", wanted.place_in_edit.value_or(0)));
    const ValueId stored = draft.state().messages().find(key)->value;
    if (as_it_came(context_, context_.values().get(stored))->bytes != wanted.bytes)
      result_.are_as_given = false;
    note(wanted, stored);
  }

  void append(const Wanted& wanted) {
    Draft& draft = ruled_.draft();
    const MessageKey key{draft.state().next_position(), context_.random().draw<MessageId>()};
    put(key, wanted);
    if (wanted.place_in_edit && draft.state().messages().find(key)->role == Role::kUser)
      draft.raise_turn_to(draft.moment().turn + 1);
  }

  void note(const Wanted& wanted, ValueId stored) {
    if (wanted.place_in_edit) result_.added[*wanted.place_in_edit] = stored;
  }

  RuledDraft& ruled_;
  Context& context_;
  const MessageEdit& edit_;
  const std::span<const ValueId> recent_;
  std::vector<ValueId> dropped_;
  EditedMessages result_;
};

}  // namespace

EditedMessages edit_messages(RuledDraft& ruled, const State::Messages& parent, bool is_drafts_own,
                             const MessageEdit& edit, bool keeps_cuts,
                             std::span<const ValueId> recent) {
  if (is_drafts_own && edit.drop && edit.drop->empty())
    return MessageEditor(ruled, edit, recent).append_only();
  return MessageEditor(ruled, edit, recent).rewrite(parent, keeps_cuts);
}

}  // namespace ctxvc::graph
