#pragma once

#include <optional>
#include <string>

#include "engine/context/engine.h"
#include "engine/context/policy/policy.h"
#include "engine/context/reading/lineage.h"
#include "engine/repository/history/revision.h"

namespace ctxvc {

// A fact with its values, as it reads at one moment. It stays valid without the context.
struct FactView {
  std::string key;
  FactPtr fact;
  ValuePtr value;
  ValuePtr span;  // `span` and `when` may be null.
  ValuePtr when;
  std::string source;
  double weight;
  Trust trust;
  std::string inherited_from;  // The ancestor's name. Empty for the context's own fact.

  size_t size_bytes() const;
};

inline std::string_view bytes_of(const ValuePtr& value) {
  return value ? std::string_view(value->bytes) : "";
}

struct MessageView {
  MessageId id;
  ValuePtr value;   // As it came.
  ValuePtr stored;  // With placeholders for its attachments' bytes.
};

// A state at a moment, together with what it inherits. Every read goes through this class to decide
// which facts are live. The caller must hold the context's lock.
class Reading {
 public:
  // The fact that a lookup found for a key. Its values have not been loaded.
  struct Found {
    FactPtr fact;
    const Ancestor* from;  // Null for the context's own fact. Valid while the reading is.
    Standing standing;
    double weight;
  };

  // Which patches (facts that have a `when`) a lookup can find.
  enum class Patches {
    kNone,     // None. Conditions are evaluated this way, so that no patch depends on another.
    kInForce,  // Live patches whose conditions hold here. Prompts and rules use this.
    kListed,   // As kInForce, plus all of the context's own patches, so its owner can see them.
  };

  // A branch inherits from wherever its links point now. Any other revision inherits from the
  // commits that its pins recorded.
  Reading(Engine& engine, Context& context, const Revision& revision);
  // Resumes a paged read from the two numbers that `position` put into the page's cursor.
  Reading(Engine& engine, Context& context, uint64_t serial, uint64_t time);
  // Uses the given lineage, which may be null.
  Reading(Engine& engine, Context& context, VersionPtr version, Time time, LineagePtr lineage);
  // Reads a state that is not yet committed. Don't call `commit`, `version` or `position` on it.
  Reading(Engine& engine, Context& context, State state, Moment moment, LineagePtr lineage);

  // Null if the state inherits nothing.
  static LineagePtr current_lineage(Engine& engine, Context& context, const State& state, Time now);

  Engine& engine() const { return engine_; }
  Context& context() const { return context_; }
  const Commit& commit() const { return *version_->commit; }
  const Version& version() const { return *version_; }
  std::vector<uint64_t> position() const;
  const State& state() const { return state_; }
  Moment moment() const { return moment_; }
  const LineagePtr& lineage() const { return lineage_; }
  std::span<const Ancestor> ancestors() const;
  // The context's epoch. If the context inherits, it is instead a hash that also changes when an
  // ancestor moves to another commit or forgets something.
  uint64_t epoch() const;

  // Visits, once and in order, each key for which the state or an ancestor has a fact, until
  // `visit` returns false. It first skips up to `skipped` keys, and returns how many it did skip.
  size_t for_each_key(size_t skipped, const std::function<bool(const std::string&)>& visit) const;
  // Visits each key for which `find` would return a fact, in order. It is much faster than calling
  // `find` for each key.
  void for_each_found(Patches patches,
                      const std::function<void(const std::string&, const Found&)>& visit) const;
  // Returns the live fact that wins the key, or else the nearest one that is not live. Forgotten
  // facts are ignored. The context's own live fact loses only to an inherited one of higher
  // authority.
  std::optional<Found> find(const std::string& key, Patches patches = Patches::kListed) const;
  // Loads the fact's values. Empty if its value has been forgotten.
  std::optional<FactView> view(const std::string& key, const Found& found) const;
  // Loads one of the context's own facts or claims, of any standing.
  std::optional<FactView> view(const std::string& key, const FactPtr& fact) const;

  // Empty unless the key has a live fact.
  std::optional<FactView> live_fact(const std::string& key,
                                    Patches patches = Patches::kListed) const;
  // Throws kNotFound, with a message that says why the key has no live fact.
  [[noreturn]] void fail_as_not_live(const std::string& key) const;
  // A lookup of live facts for the policy's checks. It must not outlive this reading.
  policy::Facts facts(Patches patches = Patches::kInForce) const;
  // Null unless a claim on the key waits, and has neither expired nor been forgotten.
  FactPtr waiting_claim(const std::string& key) const;
  // One of the context's own values. Null if it has been forgotten.
  ValuePtr readable(ValueId id) const { return context_.values().readable(id); }

  // The context's own policy, or else that of the first ancestor with one. Valid while the reading
  // is.
  std::string_view policy_text() const { return find_policy().first; }
  // Throws kInvalid if an erasure has cut the policy's text so that it no longer parses.
  PolicyPtr policy() const;

 private:
  // Returns the policy's text, and the context that stores it.
  std::pair<std::string_view, ContextId> find_policy() const;
  Found judged(const FactPtr& fact, const Ancestor* from) const;
  std::optional<Found> stored(const std::string& key, const Ancestor* from) const;
  std::optional<Found> candidate(const std::string& key, const Ancestor* from,
                                 Patches patches) const;

  Engine& engine_;
  Context& context_;
  VersionPtr version_;
  State state_;
  Moment moment_;
  LineagePtr lineage_;
  // Keeps alive the ancestors' values that returned string views point into.
  mutable std::vector<ValuePtr> borrowed_;
};

// Formats a source as `AUTHORITY:ID`.
std::string source_of(Values& values, Authority authority, ValueId id);
inline std::string source_of(Values& values, const Fact& fact) {
  return source_of(values, fact.authority, fact.source);
}

// The keys that may read differently in two readings, in order: keys whose facts differ, keys that
// the passing of time may have changed since the earlier commit, and patches whose conditions test
// any of those.
std::vector<std::string> keys_to_compare(const Reading& a, const Reading& b);

// Call this for each `index` of a loop over `entries` that starts at `first`. Every 1,024 entries,
// it prefetches the values of the next 1,024 in one pass.
template <typename Entries, typename ValueOf>
void read_ahead(Values& values, const Entries& entries, size_t first, size_t index,
                ValueOf value_of) {
  constexpr size_t kStretch = 1024;
  if ((index - first) % kStretch != 0) return;
  std::vector<ValueId> ids;
  for (size_t i = index; i < std::min(index + kStretch, entries.size()); ++i) {
    ids.push_back(value_of(entries[i]));
  }
  values.prefetch(ids);
}

}  // namespace ctxvc
