#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <vector>

#include "engine/prompt/search/index.h"

namespace ctxvc::search {

// What a query may find.
struct Filter {
  using Kinds = std::bitset<raw(Sender::Kind::kFact) + 1>;
  static Kinds only(std::initializer_list<Sender::Kind> kinds);
  // All but system messages and retrieved text.
  static Kinds recalled_kinds() { return ~only({Sender::Kind::kSystem, Sender::Kind::kRetrieved}); }
  // Narrows it to `user`, `assistant`, `tool`, `system`, `retrieved`, `fact` or an application's
  // own role. Empty leaves it as it is.
  void require_role(std::string_view name);

  Time now;
  std::optional<uint64_t> turn;  // By which facts fade. By default, that of each context's `main`.
  bool history = false;  // Every version on every branch, rather than what is live in a state.
  Kinds kinds = Kinds().set();
  uint32_t role = 0;  // As in `Sender`.
  // The first two go by when it happened.
  Seconds since = 0;
  Seconds until = UINT32_MAX;
  Seconds arrived_by = UINT32_MAX;

  // Of this context, only the first `own_messages` messages, and no fact.
  std::optional<ContextId> own;
  uint32_t own_messages = 0;
};

// The entries of one index that pass a filter. Its arguments must outlive it.
class Selection {
 public:
  Selection(const Index& index, const Placement& placement, const Filter& filter);

  const Index& index() const { return index_; }
  const Placement& placement() const { return placement_; }
  // Of the kinds of text that it has, without regard to the rest of the filter.
  Placement::Totals totals() const;

  bool has(uint32_t number) const {
    const uint32_t place = placement_.places[number];
    if (place == Placement::kAbsent && !filter_.history) return false;
    const Entry& entry = index_.entries()[number];
    const uint32_t end = messages_end_[entry.member];
    if (end == 0 || entry.is_hidden || senders_[entry.sender] == 0 ||
        entry.happened_at < filter_.since || entry.happened_at > filter_.until ||
        entry.arrived_at > filter_.arrived_by) {
      return false;
    }
    if (filter_.history) return true;
    if (!entry.is_fact) return place < end;
    return end == UINT32_MAX &&
           index_.life_of(entry).is_live(
               {filter_.turn.value_or(index_.members()[entry.member].turn), filter_.now});
  }

  // The message that is `step` places from this entry. `kAbsent` if the selection has none there.
  uint32_t neighbour_of(uint32_t number, int step) const {
    if (step == 0) return number;
    const Entry& entry = index_.entries()[number];
    const std::vector<uint32_t>& line = placement_.messages[entry.member];
    const uint32_t place = placement_.places[number] + step;
    const bool exists = !entry.is_fact && place < line.size() && line[place] != Placement::kAbsent;
    return exists && has(line[place]) ? line[place] : Placement::kAbsent;
  }

 private:
  const Index& index_;
  const Placement& placement_;
  const Filter& filter_;
  std::vector<uint32_t> messages_end_;  // For each member. Zero if it is gone.
  std::vector<uint8_t> senders_;        // Whether each passes.
};

// An entry that a query has found.
struct Scored {
  uint32_t entry = 0;
  uint32_t passage = 0;  // Its best, counted from its first.
  float score = 0;
  // Whether it shares enough with the question to be worth a prompt's room.
  bool is_relevant = true;
};

struct Ranked {
  std::vector<Scored> best;  // The best first.
  uint64_t total = 0;        // With those past the count.
};

// Keeps the best `count`, in order. Of equals, the first context's come first, and then the newest.
void keep_best(const Index& index, std::vector<Scored>& all, size_t count);

// Okapi BM25, with statistics that add up over the selections of one query.
class Bm25 {
 public:
  explicit Bm25(size_t word_count) : holders_(word_count) {}

  void add_texts(Placement::Totals totals);
  void add_holders(size_t word, size_t count) { holders_[word] += is_complete_ ? 0 : count; }
  // Calls `look`, which ranks one selection after another. If the first had too little of the
  // statistics for their scores to compare, it calls it again with all of them.
  void rank_fairly(const std::function<void()>& look);

  float rarity_of(size_t word) const { return rarity_at(holders_[word]); }
  float rarity_at(size_t holders) const;
  // From 0 to about 2, for a word that a text of `length` words has `count` times.
  float frequency(float count, float length) const {
    constexpr float kSaturation = 0.9F;
    constexpr float kLengthWeight = 0.75F;
    return count * (kSaturation + 1) /
           (count + kSaturation * (1 - kLengthWeight + kLengthWeight * length * texts_per_word_));
  }

 private:
  Placement::Totals totals_;
  float texts_per_word_ = 1;
  std::vector<size_t> holders_;
  int64_t first_passages_ = 0;
  bool is_complete_ = false;
};

}  // namespace ctxvc::search
