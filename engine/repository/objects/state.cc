#include "engine/repository/objects/state.h"

#include <algorithm>

#include "base/bytes.h"

namespace ctxvc {
namespace {

template <typename Map, typename Key, typename Value>
void put_or_erase(Map& map, const Key& key, bool present, const Value& value) {
  present ? map.put(key, value) : map.erase(key);
}

template <typename KeyedChange>
void append_fact_changes(std::vector<Change>& changes, const State::Facts& from,
                         const State::Facts& to) {
  State::Facts::diff(from, to, [&](const std::string& key, const FactPtr* was, const FactPtr* is) {
    if (was != nullptr && is != nullptr && **was == **is) return;
    changes.emplace_back(KeyedChange{key, is != nullptr ? *is : nullptr});
  });
}

}  // namespace

const Fact* State::fact(std::string_view key) const {
  const FactPtr* found = facts_.find(key);
  return found != nullptr ? found->get() : nullptr;
}

void State::apply(const Change& change) {
  std::visit([this](const auto& each) { set(each); }, change);
}

void State::set(const FactChange& change) {
  const auto index = [&](const Fact* fact, bool present) {
    if (fact == nullptr || fact->standing != Standing::kLive) return;
    if (fact->valid_until != kNever) {
      put_or_erase(expiries_, std::pair(fact->valid_until, change.key), present, std::monostate());
    }
    if (const Time time = doubted_from(*fact); time != kNever) {
      put_or_erase(doubts_, std::pair(time, change.key), present, std::monostate());
    }
    if (const auto turn = fading_turn(*fact)) {
      put_or_erase(fadings_, std::pair(*turn, change.key), present, std::monostate());
    }
  };
  // `doubts_` needs no test here, because every fact in it is also in `expiries_`.
  if (!expiries_.empty() || !fadings_.empty()) index(fact(change.key), false);
  index(change.fact.get(), true);
  put_or_erase(facts_, change.key, change.fact != nullptr, change.fact);
  put_or_erase(conditional_facts_, change.key, change.fact && change.fact->when != ValueId::kNone,
               change.fact);
}

void State::set(const MessageChange& change) {
  const Message message = change.message.value_or(Message{});
  put_or_erase(messages_, change.key, change.message.has_value(), message);
  put_or_erase(system_messages_, change.key, message.role == Role::kSystem, message);
  next_position_ = std::max(next_position_, change.key.position + 1);
}

void State::set(const ClaimChange& change) {
  put_or_erase(claims_, change.key, change.fact != nullptr, change.fact);
}

void State::set(const DocumentChange& change) {
  documents_.at(raw(change.document)) = change.value;
}

void State::set(const AttachmentChange& change) {
  put_or_erase(attachments_, change.id, change.attachment != nullptr, change.attachment);
}

std::vector<std::string> State::lapsed_by(Moment moment) const {
  std::vector<std::string> keys;
  const auto collect = [&](const auto& index, auto bound) {
    for (auto entry = index.begin(); entry != index.end() && entry->key.first <= bound; ++entry) {
      keys.push_back(entry->key.second);
    }
  };
  collect(expiries_, moment.time);
  collect(fadings_, moment.turn);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

std::vector<std::string> State::doubted_between(Time first, Time last) const {
  std::vector<std::string> keys;
  for (auto entry = doubts_.from_key({first + Duration(1), ""});
       entry != nullptr && entry->key.first <= last; ++entry) {
    keys.push_back(entry->key.second);
  }
  return keys;
}

Time State::next_lapse(uint64_t turn) const {
  if (!fadings_.empty() && fadings_.at_index(0).key.first <= turn) return Time();
  return expiries_.empty() ? kNever : expiries_.at_index(0).key.first;
}

std::vector<State::Messages::Entry> State::find_messages(std::vector<MessageId> ids) const {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  std::vector<Messages::Entry> found;
  // An iterator only goes forwards, so search backwards in chunks that double in length.
  for (size_t end = messages_.size(), length = 16; end > 0 && found.size() < ids.size();
       length *= 2) {
    const size_t first = end - std::min(end, length);
    const auto newer = std::ssize(found);
    for (auto entry = messages_.from_index(first); end > first; --end, ++entry) {
      if (std::ranges::binary_search(ids, entry->key.id)) found.push_back(*entry);
    }
    std::reverse(found.begin() + newer, found.end());
  }
  return found;
}

std::string State::encode(Serial commit) const {
  return Encoder()
      .number(next_position_)
      .bytes(encode_changes(commit, changes_between({}, *this)))
      .take();
}

State State::decode(Serial commit, std::string_view checkpoint) {
  Decoder in(checkpoint);
  State state;
  state.next_position_ = in.number();
  for (const Change& change : decode_changes(commit, in.rest())) state.apply(change);
  return state;
}

std::vector<Change> changes_between(const State& from, const State& to) {
  std::vector<Change> changes;
  std::vector<Change> puts;
  State::Messages::diff(from.messages(), to.messages(),
                        [&](const MessageKey& key, const Message*, const Message* message) {
                          if (message == nullptr) changes.emplace_back(MessageChange{key, {}});
                          if (message != nullptr) puts.emplace_back(MessageChange{key, *message});
                        });
  changes.insert(changes.end(), puts.begin(), puts.end());
  append_fact_changes<FactChange>(changes, from.facts(), to.facts());
  append_fact_changes<ClaimChange>(changes, from.claims(), to.claims());
  State::Attachments::diff(
      from.attachments(), to.attachments(),
      [&](const AttachmentId& id, const AttachmentPtr* was, const AttachmentPtr* is) {
        if (was != nullptr && is != nullptr && **was == **is) return;
        changes.emplace_back(AttachmentChange{id, is != nullptr ? *is : nullptr});
      });
  for (const Document document : kDocuments) {
    if (from.document(document) != to.document(document)) {
      changes.emplace_back(DocumentChange{document, to.document(document)});
    }
  }
  return changes;
}

}  // namespace ctxvc
