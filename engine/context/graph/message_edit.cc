#include "engine/context/graph/message_edit.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/context/writing/message_list.h"
#include "engine/repository/graph/packing.h"
#include "engine/repository/history/attachments.h"
#include "engine/text/redaction/earlier_cuts.h"

namespace ctxvc::graph {
namespace {

using json::View;

class MessageEditor {
 public:
  MessageEditor(RuledDraft& ruled, const MessageEdit& edit, std::span<const ValueId> recent)
      : ruled_(ruled), context_(ruled.context()), edit_(edit), recent_(recent) {
    result_.added.resize(edit.add.size());
  }

  EditedMessages append_only() && {
    const std::vector<WantedMessage> wanted = added({});
    return finish(wanted, append_messages(ruled_, wanted));
  }

  EditedMessages rewrite(const State::Messages& parent, bool keeps_cuts) && {
    std::unordered_multiset<ValueId> to_drop;
    if (edit_.drop) to_drop.insert(edit_.drop->begin(), edit_.drop->end());
    // The saver drops the end of its list, and the same message may be in it twice.
    std::vector<ValueId> all;
    for (const auto& [key, message] : parent) all.push_back(message.value);
    std::unordered_set<ValueId> known(all.begin(), all.end());
    std::vector<WantedMessage> wanted;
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
    std::vector<WantedMessage> more = added(known);
    recognise(more, keeps_cuts);
    wanted.insert(wanted.end() - static_cast<ptrdiff_t>(kept_after.value_or(0)),
                  std::move_iterator(more.begin()), std::move_iterator(more.end()));
    return finish(wanted, turn_messages_into(ruled_, wanted));
  }

 private:
  std::vector<WantedMessage> added(const std::unordered_set<ValueId>& known) {
    std::vector<WantedMessage> all;
    for (const View each : edit_.add) {
      WantedMessage& it = all.emplace_back(WantedMessage{.place = all.size()});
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
  void recognise(std::vector<WantedMessage>& added, bool keeps_cuts) {
    if (std::ranges::none_of(added,
                             [](const WantedMessage& it) { return it.value == ValueId::kNone; }))
      return;
    std::unordered_set<ValueId> taken;
    for (const WantedMessage& each : added) taken.insert(each.value);
    std::erase_if(dropped_, [&](ValueId id) { return taken.contains(id); });
    context_.values().prefetch(dropped_);
    std::vector<std::pair<ValueId, ValuePtr>> cut;
    std::unordered_map<std::string, ValueId> by_bytes;
    for (const ValueId id : dropped_) {
      const ValuePtr value = as_it_came(context_, context_.values().readable(id));
      if (value) by_bytes.emplace(value->bytes, id);
      if (value && keeps_cuts && privacy::count_cuts(value->bytes) > 0) cut.emplace_back(id, value);
    }
    for (WantedMessage& each : added) {
      if (each.value != ValueId::kNone) continue;
      if (const auto same = by_bytes.find(each.bytes); same != by_bytes.end()) {
        each.value = same->second;
      } else if (!cut.empty()) {
        carry_cuts(each, cut);
      }
    }
  }

  // A message's stored form has its id or, failing that, is the same but for the cuts.
  void carry_cuts(WantedMessage& wanted, std::vector<std::pair<ValueId, ValuePtr>>& cut) {
    const View given(wanted.bytes);
    for (auto each = cut.begin(); each != cut.end(); ++each) {
      const View stored(each->second->bytes);
      std::string carried = privacy::with_earlier_cuts(stored, given);
      const bool is_same = json::equivalent(View(carried), stored);
      if (!is_same && !have_same_id(stored, given)) continue;
      if (is_same) wanted.value = each->first;
      wanted.bytes = std::move(carried);
      result_.are_as_given = false;
      cut.erase(each);
      return;
    }
  }

  EditedMessages finish(const std::vector<WantedMessage>& wanted,
                        const std::vector<ValueId>& stored) {
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i].place) result_.added[*wanted[i].place] = stored[i];
      if (wanted[i].value == ValueId::kNone &&
          as_it_came(context_, context_.values().get(stored[i]))->bytes != wanted[i].bytes)
        result_.are_as_given = false;
    }
    return std::move(result_);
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
