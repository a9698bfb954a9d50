#include "engine/prompt/search/index.h"

#include <algorithm>
#include <span>

namespace ctxvc::search {
namespace {

// How many values are in memory at a time.
constexpr size_t kStretch = 1024;

// Rough heap sizes, allocator's overhead included.
constexpr size_t kAllocationBytes = 24;
constexpr size_t kMessageBytes = 112;
constexpr size_t kFactBytes = 400;

ValueId value_of(const Index::Entry& entry) { return entry.item.value; }

// Null if there is none.
template <typename Entries>
auto* entry_of(Entries& entries, ValueId value) {
  const auto entry = std::ranges::lower_bound(entries, value, {}, value_of);
  return entry != entries.end() && value_of(*entry) == value ? &*entry : nullptr;
}

void list_items(const Commit& commit, std::vector<Item>& items) {
  for (const Change& change : commit.changes) {
    if (const auto* put = std::get_if<MessageChange>(&change); put && put->message) {
      items.push_back({put->message->value, commit.serial, put->key.id});
    } else if (const auto* set = std::get_if<FactChange>(&change); set && set->fact) {
      items.push_back({.value = set->fact->value, .commit = commit.serial, .key = set->key});
    }
  }
}

}  // namespace

void Index::catch_up(Context& context) {
  if (!context.save_version().only_grew_since(version_)) *this = {};
  version_ = context.save_version();
  expires_at_ = context.lease().expires_at();

  // A copy that is read beside a writer may have a ref that is newer than its header.
  const Serial head = context.branch(kMainBranch, Time()).head;
  const Serial last = std::max(context.last_serial(), head);
  std::vector<Item> items;
  context.commits().for_each(next(last_), last,
                             [&](const Commit& commit) { list_items(commit, items); });
  last_ = last;
  add(context.values(), std::move(items));
  follow_main(context, head);
}

void Index::add(Values& values, std::vector<Item> items) {
  // Merges and rollbacks name a value again.
  if (!std::ranges::is_sorted(items, {}, &Item::value))
    std::ranges::stable_sort(items, {}, &Item::value);
  const auto same_value = [](const Item& a, const Item& b) { return a.value == b.value; };
  items.erase(std::unique(items.begin(), items.end(), same_value), items.end());
  std::erase_if(items, [&](const Item& item) { return find(item.value) != nullptr; });

  const auto old_count = std::ssize(entries_);
  if (entries_.empty()) entries_.reserve(items.size());
  const auto sketch = [&](const Item& item, const Value& value) {
    Sketch made = value.gone() ? Sketch() : sketch_of(words_of(item.text(value)));
    heap_bytes_ += made.capacity() * sizeof(wchar_t) + item.key.size() + kAllocationBytes;
    return made;
  };
  for (size_t first = 0; first < items.size(); first += kStretch) {
    const auto stretch = std::span(items).subspan(first, std::min(kStretch, items.size() - first));
    std::vector<ValueId> ids(stretch.size());
    std::ranges::transform(stretch, ids.begin(), &Item::value);
    auto item = stretch.begin();
    values.for_each_stored(ids, [&](ValueId id, const Value& stored) {
      while (item->value != id) ++item;  // Past those that damage has taken.
      const std::optional<Value> as_if_erased = values.as_if_erased(id, stored);
      if (as_if_erased) hidden_.push_back({id, sketch(*item, stored)});
      entries_.push_back(
          {.sketch = sketch(*item, as_if_erased ? *as_if_erased : stored), .item = *item});
    });
  }
  std::ranges::inplace_merge(entries_, entries_.begin() + old_count, {}, value_of);
}

void Index::follow_main(Context& context, Serial head) {
  if (head == head_) return;
  CommitLog commits = context.commits();
  const CommitPtr commit = commits.get(head);
  State state =
      commits.rebuild(commit, [&](Serial serial) { return serial == head_ ? &main_ : nullptr; });
  const auto mark = [&](const Message* message, bool on_main) {
    if (Entry* entry = message != nullptr ? entry_of(entries_, message->value) : nullptr) {
      entry->on_main = on_main;
    }
  };
  // In two passes, because a message that has moved leaves one place and comes to another.
  State::Messages::diff(main_.messages(), state.messages(),
                        [&](auto&, const Message* was, const Message*) { mark(was, false); });
  State::Messages::diff(main_.messages(), state.messages(),
                        [&](auto&, const Message*, const Message* is) { mark(is, true); });
  const auto mark_fact = [&](const std::string& key, const FactPtr* fact, bool on_main) {
    Entry* entry = fact != nullptr ? entry_of(entries_, (*fact)->value) : nullptr;
    if (entry == nullptr || entry->item.key != key) return;
    entry->on_main = on_main;
    entry->fact = on_main ? fact->get() : nullptr;
  };
  State::Facts::diff(main_.facts(), state.facts(),
                     [&](const std::string& key, const FactPtr* was, const FactPtr* is) {
                       mark_fact(key, was, false);
                       mark_fact(key, is, true);
                     });
  main_ = std::move(state);
  head_ = head;
  turn_ = commit->turn;
  links_ = context.values().text(main_.document(Document::kInherits));
}

const Index::Entry* Index::find(ValueId value) const { return entry_of(entries_, value); }

size_t Index::memory_bytes() const {
  return sizeof(Index) + entries_.capacity() * sizeof(Entry) + hidden_.capacity() * sizeof(Hidden) +
         heap_bytes_ + links_.size() + main_.messages().size() * kMessageBytes +
         main_.facts().size() * kFactBytes;
}

}  // namespace ctxvc::search
