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
  ValuePtr span;  // May be null, as may the next.
  ValuePtr when;
  std::string source;
  double weight;
  Trust trust;
  std::string inherited_from;  // Empty for the context's own.

  size_t size_bytes() const;
};

inline std::string_view bytes_of(const ValuePtr& value) {
  return value ? std::string_view(value->bytes) : "";
}

struct MessageView {
  MessageId id;
  ValuePtr value;
};

// A state at a moment, with what it inherits. Every read decides here what is live. Needs the
// context's lock.
class Reading {
 public:
  // The fact that a key stands for, without its values.
  struct Found {
    FactPtr fact;
    const Ancestor* from;  // Null for the context's own. It lasts as long as the reading.
    Standing standing;
    double weight;
  };

  // Which of the facts that have a `when` count.
  enum class Patches {
    kNone,     // What their conditions see, so that none depends on another.
    kInForce,  // The live ones whose conditions hold here: what prompts and rules see.
    kListed,   // Those, and all of the context's own, which its owner must be able to look at.
  };

  // A branch inherits what its links point to now, and any other revision what they did then.
  Reading(Engine& engine, Context& context, const Revision& revision);
  // From the two numbers that `position` put into a page's cursor.
  Reading(Engine& engine, Context& context, uint64_t serial, uint64_t time);
  // With a given lineage, which may be null.
  Reading(Engine& engine, Context& context, VersionPtr version, Time time, LineagePtr lineage);
  // Of a state that is not yet a commit's. It has no `commit`, `version` or `position`.
  Reading(Engine& engine, Context& context, State state, Moment moment, LineagePtr lineage);

  // Null if the state inherits nothing.
  static LineagePtr current_lineage(Engine& engine, Context& context, const State& state, Time now);

  Context& context() const { return context_; }
  const Commit& commit() const { return *version_->commit; }
  const Version& version() const { return *version_; }
  std::vector<uint64_t> position() const;
  const State& state() const { return state_; }
  Moment moment() const { return moment_; }
  const LineagePtr& lineage() const { return lineage_; }
  std::span<const Ancestor> ancestors() const;
  // The context's epoch, or if it inherits, a number that also changes when an ancestor moves or
  // forgets.
  uint64_t epoch() const;

  // Visits once, in order, each key that the state or an ancestor has a fact for, until `visit`
  // returns false. First passes over up to `skipped` keys, and returns how many there were.
  size_t for_each_key(size_t skipped, const std::function<bool(const std::string&)>& visit) const;
  // Visits, in order of their keys, all that `find` has an answer for. It is far quicker than that.
  void for_each_found(Patches patches,
                      const std::function<void(const std::string&, const Found&)>& visit) const;
  // The live fact that wins the key, or else the nearest one that is not live. Forgotten facts
  // don't count. An own fact gives way only to an inherited one of higher authority.
  std::optional<Found> find(const std::string& key, Patches patches = Patches::kListed) const;
  // Empty if its value has been forgotten.
  std::optional<FactView> view(const std::string& key, const Found& found) const;
  // For one of the context's own facts or claims, of any standing.
  std::optional<FactView> view(const std::string& key, const FactPtr& fact) const;

  // Empty unless the key has a live fact.
  std::optional<FactView> live_fact(const std::string& key,
                                    Patches patches = Patches::kListed) const;
  // Throws kNotFound, with the reason.
  [[noreturn]] void fail_as_not_live(const std::string& key) const;
  // The live facts, as a policy sees them. It must not outlive this reading.
  policy::Facts facts(Patches patches = Patches::kInForce) const;
  // Null unless a claim on the key waits, and has neither expired nor been forgotten.
  FactPtr waiting_claim(const std::string& key) const;
  // One of the context's own values. Null if it has been forgotten.
  ValuePtr readable(ValueId id) const { return context_.values().readable(id); }

  // The context's own, or else the first ancestor's. It lasts as long as the reading.
  std::string_view policy_text() const { return find_policy().first; }
  // Throws kInvalid if an erasure has left the text unfit to parse.
  PolicyPtr policy() const;

 private:
  // With the context that stores it.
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
  mutable std::vector<ValuePtr> borrowed_;  // Ancestors' values that views of ours point into.
};

// `AUTHORITY:ID`.
std::string source_of(Values& values, Authority authority, ValueId id);
inline std::string source_of(Values& values, const Fact& fact) {
  return source_of(values, fact.authority, fact.source);
}

// The keys that may read differently in two readings, in order: those whose facts differ, those
// that time alone may have changed since the earlier commit, and the patches that depend on these.
std::vector<std::string> keys_to_compare(const Reading& a, const Reading& b);

// Loads, in one pass, the values of the next few `entries` each time `index` starts a stretch.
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
