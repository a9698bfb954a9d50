#include "engine/prompt/search/index.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "engine/prompt/search/segmenter.h"

namespace ctxvc::search {
namespace {

// Postings of this many passages are not joined any further, which bounds the pause that a join
// makes.
constexpr size_t kFullPassages = 8192;

// One context's index can't be taken in parts, so only this many of its newest entries get their
// embeddings.
constexpr ptrdiff_t kEmbeddedEntriesMax = 200'000;

// Rough heap sizes, with the allocator's overhead.
constexpr size_t kMemberBytes = 128;
constexpr size_t kFactBytes = 96;

// Grows by a quarter, where `std::vector` would double.
template <typename T>
void make_room(std::vector<T>& list, size_t more) {
  if (list.size() + more > list.capacity())
    list.reserve(list.size() + std::max(more, list.size() / 4));
}

template <typename T>
size_t bytes_of(const std::vector<T>& list) {
  return list.capacity() * sizeof(T);
}

}  // namespace

bool Index::catch_up(Context& context, Analyser& analyser) {
  const Member* known = find(context.id());
  const derived::VectorProgress progress = derived::vector_progress(context);
  if (known != nullptr &&
      (!context.save_version().only_grew_since(known->version) || known->model != progress.model)) {
    remove(context.id());
    known = nullptr;
  }
  Segmenter segmenter(context, analyser, known != nullptr ? known->last : Serial::kNone);
  std::vector<Segment> segments;
  std::optional<std::string> links;
  size_t entry_count = 0;
  while (std::optional<Segment> segment = segmenter.next()) {
    if (segment->links && !links) links = context.values().text(*segment->links);
    entry_count += segment->entries.size();
    segments.push_back(std::move(*segment));
  }
  const Serial head_before =
      segments.empty() ? context.branch(kMainBranch, Time()).head : segments.back().head_before;
  if (known != nullptr && head_before != known->head) {
    // A bundle has moved `main` to a commit that was here already.
    remove(context.id());
    return catch_up(context, analyser);
  }

  const auto [place, is_new] = member_numbers_.try_emplace(context.id(), members_.size());
  if (is_new) {
    make_room(members_, 1);
    members_.push_back({.id = context.id(), .name = context.name()});
    main_.messages.emplace_back();
    heap_bytes_ += kMemberBytes + context.name().size();
  }
  Member& member = members_[place->second];
  member.version = context.save_version();
  member.expires_at = context.lease().expires_at();
  member.last = std::max(member.last, segmenter.last());
  if (links && !links->empty())
    member.siblings = sibling_groups_.try_emplace(*links, sibling_groups_.size()).first->second;
  make_room(entries_, entry_count);
  make_room(main_.places, entry_count);
  const bool was_stored = std::ranges::all_of(segments, &Segment::is_stored);
  member.model = progress.model;
  for (; !segments.empty(); segments.pop_back()) add(place->second, std::move(segments.back()));
  const auto may_have_come = [&](uint32_t it) { return entries_[it].commit() <= progress.commit; };
  if (!member.unembedded.empty() &&
      (is_new || std::ranges::any_of(member.unembedded, may_have_come)))
    add_embeddings(context, member, progress.commit);
  return was_stored;
}

void Index::add_embeddings(Context& context, Member& member, Serial first_unfinished) {
  std::vector<uint32_t>& waiting = member.unembedded;
  std::ranges::stable_sort(waiting, {}, [&](uint32_t it) { return entries_[it].value; });
  EmbeddingTable& table = embeddings_[member.model];
  std::vector<uint32_t> left;
  auto next = waiting.begin() + std::max<ptrdiff_t>(std::ssize(waiting) - kEmbeddedEntriesMax, 0);
  const auto pass_over = [&](uint32_t entry) {
    if (entries_[entry].commit() >= first_unfinished) left.push_back(entry);
  };
  derived::for_each_vectors(context, entries_[*next].value, [&](ValueId value, auto row) {
    const std::vector<Embedding> embeddings = decode_embeddings(member.model, row);
    for (; next != waiting.end() && entries_[*next].value <= value; ++next) {
      if (entries_[*next].value < value || embeddings.empty()) {
        pass_over(*next);
        continue;
      }
      // A mask can lengthen a text, and a fact's parts are embedded one by one.
      for (uint32_t i = 0; i < embeddings.size(); ++i)
        table.add(std::min(entries_[*next].first_passage + i, passages_end(*next) - 1),
                  embeddings[i]);
    }
  });
  std::for_each(next, waiting.end(), pass_over);
  waiting = std::move(left);
}

void Index::add(uint32_t number, Segment segment) {
  Member& member = members_[number];
  member.head = segment.head;
  member.turn = std::max(member.turn, segment.turn);
  member.links = segment.links.value_or(member.links);
  member.policy = segment.policy.value_or(member.policy);
  member.entry_count += segment.entries.size();
  languages_ |= segment.languages;
  std::vector<uint32_t> senders;
  for (const Sender& sender : segment.senders) {
    const auto [place, is_new] = sender_numbers_.try_emplace(sender, senders_.size());
    if (is_new) senders_.push_back(sender);
    senders.push_back(place->second);
  }

  const uint32_t first_entry = entries_.size();
  const uint32_t first_passage = passage_count();
  make_room(entry_of_passage_, segment.lengths.size());
  for (size_t i = 0; i < segment.entries.size(); ++i) {
    Entry& entry = entries_.emplace_back(segment.entries[i]);
    entry.member = number;
    if (member.model != ModelId::kNone && !entry.is_hidden)
      member.unembedded.push_back(first_entry + i);
    member.has_gone = member.has_gone || entry.is_gone;
    has_hidden_ = has_hidden_ || entry.is_hidden;
    entry.sender = senders[entry.sender];
    entry.first_passage += first_passage;
    if (entry.is_fact) {
      facts_.push_back(std::move(segment.facts[entry.key.position]));
      entry.key.position = facts_.size() - 1;
      heap_bytes_ += kFactBytes + 2 * facts_.back().key.size();
    }
    const size_t end = i + 1 < segment.entries.size() ? segment.entries[i + 1].first_passage
                                                      : segment.lengths.size();
    entry_of_passage_.resize(first_passage + end, first_entry + i);
  }
  lengths_.insert(lengths_.end(), segment.lengths.begin(), segment.lengths.end());
  words_ = std::accumulate(segment.lengths.begin(), segment.lengths.end(), words_);
  main_.places.resize(entries_.size(), Placement::kAbsent);

  for (const std::string& key : segment.removed_facts) {
    if (const auto old = member.facts.extract(key))
      set_place(main_, old.mapped(), Placement::kAbsent);
  }
  std::vector<uint32_t> added;
  for (uint32_t entry = first_entry; entry < entries_.size(); ++entry) {
    if (!segment.is_on_main[entry - first_entry]) continue;
    if (!entries_[entry].is_fact) {
      added.push_back(entry);
      continue;
    }
    uint32_t& holder = member.facts.try_emplace(life_of(entries_[entry]).key, entry).first->second;
    set_place(main_, std::exchange(holder, entry), Placement::kAbsent);
    set_place(main_, entry, 0);
  }
  edit_messages(number, std::move(added), std::move(segment.removed_messages));

  if (segment.lengths.empty()) return;
  // Settle before a full one, which would otherwise be joined with the small ones before it.
  if (segment.lengths.size() >= kFullPassages / 2) settle();
  for (Postings& part : segment.postings)
    heap_bytes_ += postings_.emplace_back(std::move(part)).memory_bytes();
  size_t unsettled = 0;
  for (size_t i = settled_; i < postings_.size(); ++i) unsettled += postings_[i].passage_count();
  if (unsettled >= kFullPassages || segment.lengths.size() >= kFullPassages / 2) settle();
}

// It costs in proportion to the messages from the first that changes, so an append is cheap.
void Index::edit_messages(uint32_t member, std::vector<uint32_t> added,
                          std::vector<MessageKey> removed) {
  const auto key_at = [&](uint32_t entry) { return entries_[entry].key; };
  if (!std::ranges::is_sorted(added, {}, key_at)) std::ranges::sort(added, {}, key_at);
  std::vector<uint32_t>& line = main_.messages[member];
  const bool only_appends =
      removed.empty() && (line.empty() || added.empty() || key_at(line.back()) < key_at(added[0]));
  size_t first = line.size();
  if (!only_appends) {
    std::ranges::transform(added, std::back_inserter(removed), key_at);
    std::ranges::sort(removed);
    first = std::ranges::lower_bound(line, removed[0], {}, key_at) - line.begin();
    const auto goes = [&](uint32_t entry) {
      const bool is_removed = std::ranges::binary_search(removed, key_at(entry));
      if (is_removed) set_place(main_, entry, Placement::kAbsent);
      return is_removed;
    };
    line.erase(std::remove_if(line.begin() + static_cast<ptrdiff_t>(first), line.end(), goes),
               line.end());
  }
  const auto middle = line.insert(line.end(), added.begin(), added.end());
  if (!only_appends) {
    std::inplace_merge(line.begin() + static_cast<ptrdiff_t>(first), middle, line.end(),
                       [&](uint32_t a, uint32_t b) { return key_at(a) < key_at(b); });
  }
  for (size_t place = first; place < line.size(); ++place) set_place(main_, line[place], place);
}

void Index::set_place(Placement& placement, uint32_t entry, uint32_t place) const {
  const bool was_absent = std::exchange(placement.places[entry], place) == Placement::kAbsent;
  if (was_absent == (place == Placement::kAbsent)) return;
  Placement::Totals& totals = entries_[entry].is_fact ? placement.of_facts : placement.of_messages;
  const int sign = was_absent ? 1 : -1;
  for (uint32_t passage = entries_[entry].first_passage; passage < passages_end(entry); ++passage) {
    totals.passages += sign;
    totals.words += int64_t{sign} * lengths_[passage];
  }
}

void Index::remove(const ContextId& id) {
  const auto number = member_numbers_.extract(id);
  if (!number) return;
  Member& member = members_[number.mapped()];
  for (const uint32_t entry : std::exchange(main_.messages[number.mapped()], {}))
    set_place(main_, entry, Placement::kAbsent);
  for (const auto& [key, entry] : member.facts) set_place(main_, entry, Placement::kAbsent);
  removed_entries_ += member.entry_count;
  member = {};
  unscrubbed_.insert(number.mapped());
}

void Index::scrub() {
  if (unscrubbed_.empty()) return;
  std::vector<bool> is_removed(members_.size());
  for (const uint32_t member : std::exchange(unscrubbed_, {})) is_removed[member] = true;
  for (auto& [model, table] : embeddings_)
    table.scrub([&](uint32_t passage) { return is_removed[entries_[entry_of(passage)].member]; });
  uint32_t first = 0;
  for (Postings& part : postings_) {
    std::vector<bool> is_emptied(part.passage_count());
    bool has_any = false;
    for (uint32_t i = 0; i < part.passage_count(); ++i) {
      const Entry& entry = entries_[entry_of(first + i)];
      if (!is_removed[entry.member]) continue;
      has_any = is_emptied[i] = true;
      if (entry.is_fact) facts_[entry.key.position] = {};
    }
    first += part.passage_count();
    if (!has_any) continue;
    heap_bytes_ -= part.memory_bytes();
    part = Postings::joined({&part, 1}, is_emptied);
    heap_bytes_ += part.memory_bytes();
  }
}

// As in a binary counter, new postings take in the earlier ones that are not much larger.
void Index::settle() {
  size_t first = settled_;
  size_t passages = 0;
  for (size_t i = first; i < postings_.size(); ++i) passages += postings_[i].passage_count();
  while (first > 0 && passages < kFullPassages / 2) {
    const size_t earlier = postings_[first - 1].passage_count();
    if (earlier > 2 * passages || earlier >= kFullPassages / 2) break;
    passages += earlier;
    --first;
  }
  if (postings_.size() - first > 1) {
    Postings whole = Postings::joined(std::span(postings_).subspan(first));
    for (; postings_.size() > first; postings_.pop_back())
      heap_bytes_ -= postings_.back().memory_bytes();
    heap_bytes_ += postings_.emplace_back(std::move(whole)).memory_bytes();
  }
  settled_ = postings_.size();
}

const Index::Member* Index::find(const ContextId& id) const {
  const auto found = member_numbers_.find(id);
  return found != member_numbers_.end() ? &members_[found->second] : nullptr;
}

size_t Index::frequency_of(Term term) const {
  size_t bytes = 0;
  for (const Postings& part : postings_) bytes += part.list_of(term).size();
  return bytes;
}

std::vector<EmbeddingTable::Similarity> Index::similarities_to(const Meaning& meaning) const {
  const auto table = embeddings_.find(meaning.model);
  if (table == embeddings_.end()) return {};
  return table->second.similarities_to(meaning.embedding);
}

Placement Index::placement_of(const Member& member, const State& state) const {
  const uint32_t number = &member - members_.data();
  Placement placement{.places = std::vector(entries_.size(), Placement::kAbsent),
                      .messages = std::vector<std::vector<uint32_t>>(members_.size())};
  std::vector<std::pair<MessageKey, ValueId>> messages;
  for (const auto& [key, message] : state.messages()) messages.emplace_back(key, message.value);
  std::vector<uint32_t>& line = placement.messages[number];
  line.resize(messages.size(), Placement::kAbsent);
  std::unordered_set<const Fact*> facts;
  size_t place = 0;
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (entry.member != number || entry.is_hidden) continue;
    if (entry.is_fact) {
      // The entry of a later commit may say that the same value has been retired.
      const Fact* fact = state.fact(key_of(entry));
      if (fact != nullptr && fact->value == entry.value && fact->standing == Standing::kLive &&
          fact->valid_until == life_of(entry).valid_until) {
        if (facts.insert(fact).second) set_place(placement, i, 0);
      }
      continue;
    }
    const std::pair wanted(entry.key, entry.value);
    // Entries mostly come in the order of the messages.
    if (place >= messages.size() || messages[place] != wanted)
      place = std::ranges::lower_bound(messages, wanted) - messages.begin();
    if (place == messages.size() || messages[place] != wanted) continue;
    if (line[place] == Placement::kAbsent) set_place(placement, line[place] = i, place);
    ++place;
  }
  return placement;
}

size_t Index::memory_bytes() const {
  size_t bytes = sizeof(Index) + heap_bytes_;
  for (const auto& [model, table] : embeddings_) bytes += table.memory_bytes();
  return bytes + bytes_of(members_) + bytes_of(entries_) + bytes_of(facts_) +
         bytes_of(entry_of_passage_) + bytes_of(lengths_) + 2 * bytes_of(main_.places) +
         bytes_of(main_.messages) + 5 * bytes_of(senders_);
}

}  // namespace ctxvc::search
