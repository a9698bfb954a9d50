// The methods of `Reading` that iterate over all of its facts.

#include <algorithm>

#include "engine/context/reading/reading.h"

namespace ctxvc {
namespace {

// A merging iterator over the facts of a state and of its ancestors, in the order of their keys.
class MergedFacts {
 public:
  MergedFacts(const State& own, std::span<const Ancestor> ancestors, size_t own_first = 0)
      : cursors_{own.facts().from_index(own_first)} {
    for (const Ancestor& each : ancestors) cursors_.push_back(each.version->state.facts().begin());
  }

  struct Next {
    const State::Facts::Entry* entry = nullptr;  // Null at the end.
    // The first state with the key: 0 is the context's own, and n is its nth ancestor's.
    size_t holder = 0;
    bool is_contested = false;
  };

  Next next() {
    Next least;
    for (size_t i = 0; i < cursors_.size(); ++i) {
      if (cursors_[i] == nullptr) continue;
      if (least.entry == nullptr || cursors_[i]->key < least.entry->key) least = {&*cursors_[i], i};
    }
    if (least.entry == nullptr) return least;
    ++cursors_[least.holder];
    for (size_t i = least.holder + 1; i < cursors_.size(); ++i) {
      if (cursors_[i] == nullptr || cursors_[i]->key != least.entry->key) continue;
      least.is_contested = true;
      ++cursors_[i];
    }
    return least;
  }

 private:
  std::vector<State::Facts::Iterator> cursors_;
};

// Tells which of a context's values no erasure has touched, without reading the values.
class UnerasedValues {
 public:
  UnerasedValues() = default;
  // Reading the erasures pays off only if there are far more facts than erasures. Otherwise
  // `contains` is always false, and the caller reads each value.
  UnerasedValues(Context& context, const State& state) {
    constexpr size_t kFactsMin = 256;
    const uint64_t epoch = context.epoch();
    is_known_ = epoch == 0 || state.facts().size() > kFactsMin + 8 * epoch;
    if (epoch == 0 || !is_known_) return;
    for (const Erasure& erasure : context.erasures()) {
      reached_.insert(reached_.end(), erasure.whole.begin(), erasure.whole.end());
      reached_.insert(reached_.end(), erasure.partial.begin(), erasure.partial.end());
    }
    std::ranges::sort(reached_);
  }
  static UnerasedValues all() {
    UnerasedValues every;
    every.is_known_ = true;
    return every;
  }

  bool contains(ValueId id) const { return is_known_ && !std::ranges::binary_search(reached_, id); }

 private:
  bool is_known_ = false;
  std::vector<ValueId> reached_;
};

}  // namespace

size_t Reading::for_each_key(size_t skipped,
                             const std::function<bool(const std::string&)>& visit) const {
  size_t passed = ancestors().empty() ? std::min(skipped, state_.facts().size()) : 0;
  MergedFacts facts(state_, ancestors(), passed);
  while (const State::Facts::Entry* entry = facts.next().entry) {
    if (passed < skipped) {
      ++passed;
    } else if (!visit(entry->key)) {
      break;
    }
  }
  return passed;
}

void Reading::for_each_found(
    Patches patches, const std::function<void(const std::string&, const Found&)>& visit) const {
  std::vector<UnerasedValues> unerased = {UnerasedValues(context_, state_)};
  for (const Ancestor& each : ancestors()) {
    unerased.push_back(each.epoch == 0 ? UnerasedValues::all() : UnerasedValues());
    if (each.epoch == 0) continue;
    each.borrow([&](Context& it) { unerased.back() = UnerasedValues(it, each.version->state); });
  }
  MergedFacts facts(state_, ancestors());
  for (auto step = facts.next(); step.entry != nullptr; step = facts.next()) {
    const auto& [key, fact] = *step.entry;
    const bool stands_alone = !step.is_contested && fact->when == ValueId::kNone &&
                              (!lineage_ || fact->derived_from.empty());
    if (stands_alone && unerased[step.holder].contains(fact->value)) {
      visit(key, judged(fact, step.holder == 0 ? nullptr : &ancestors()[step.holder - 1]));
    } else if (const std::optional<Found> found = find(key, patches)) {
      visit(key, *found);
    }
  }
}

}  // namespace ctxvc
