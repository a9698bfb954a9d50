#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/context/policy/judge.h"
#include "engine/context/reading/reading.h"
#include "engine/context/writing/arbitration.h"
#include "engine/context/writing/fact_input.h"
#include "engine/context/writing/pii_filter.h"
#include "engine/repository/history/draft.h"
#include "engine/repository/history/merge.h"

namespace ctxvc {

// A draft under the rules of trust, conflict and policy. Every commit but housekeeping is made
// through one, so no path can skip them. Methods throw kInvalid at what the policy refuses.
class RuledDraft {
 public:
  struct Writer {
    Origin origin = Origin::kCaller;
    std::string_view author;
    bool forces = false;  // Wins where authority or time would lose. Critical fields still wait.
  };

  RuledDraft(Engine& engine, Context& context, std::string_view branch, Time now, Writer writer);

  // For changes that need no ruling one by one, such as a merge's. `finish` still judges them.
  Draft& draft() { return draft_; }
  Context& context() const { return draft_.context(); }
  Reading reading() const { return reading_of(draft_.state()); }
  // The one that this write's values are read under.
  const policy::Policy& policy();
  PiiFilter& pii_filter();

  // `what` names the message to the user.
  MessageId append(std::string_view message, std::string_view what);
  // For one that `checked_message` has returned.
  MessageId append_checked(std::string message, std::string_view what);
  void replace(const MessageKey& key, std::string_view message, std::string_view what);

  // Each of these may lose to what stands, or be held for a person; `journal` then says so.
  void offer(const FactInput& input);
  void offer_removal(const std::string& key, std::string_view source);
  void offer_deprecation(const std::string& key, std::string_view source);
  // For a collision of facts in a merge.
  void offer_theirs(const Collision& collision, const State& base, Serial their_head);
  // For a change that a merge brings from a branch where another policy held.
  void adopt(Change change, Serial their_head);

  // A person's decision: `fact` stands for the key, and the claim on it, if any, goes.
  void settle(const std::string& key, FactPtr fact, const Fact& disputed,
              Decision::Verdict verdict);
  // Builds a fact without offering it.
  std::shared_ptr<Fact> make(const FactInput& input);

  // Sets and drops what the policy lists for the steps that tasks have entered in this draft.
  void enter_steps();

  const JournalEntry& journal() const { return journal_; }
  // The keys of the facts that it has set or removed so far, in order.
  std::vector<std::string> written_keys() const;

  enum class Checks { kOneStep, kAnyPath, kValuesOnly, kNone };
  // Judges the draft, and adds its commit and its journal entry to the context's batch.
  VersionPtr finish(Checks checks, std::string message = {}, std::string metadata = {});
  // Adds only the journal entry, for a write that lost.
  void finish_without_commit();

 private:
  // Returns whether `offered` may take the key. It is held or recorded as lost otherwise.
  bool arbitrate_offer(const std::string& key, const FactPtr& offered,
                       bool offered_is_later = true);
  // Records the ruling, holds the offer if it says so, and returns whether the offer won.
  bool apply_ruling(const std::string& key, const Fact& standing, const FactPtr& offered,
                    Ruling ruling);
  void hold(const std::string& key, const FactPtr& offered);
  void write_entry(Time time, ValueId metadata);
  Reading reading_of(const State& state) const;
  bool has_new_pins(const Reading& after) const;
  void pin_ancestors(const Reading& after);
  bool policy_has_changed(const Reading& after) const;
  bool outranked_by_hidden(const std::string& key, const FactPtr& offered);
  bool is_critical(const std::string& key);
  FactPtr removal_on(Serial side, const std::string& key, const Fact& removed);
  FactPtr retirement(const std::string& key, std::string_view source);
  bool same_value(const Fact& a, const Fact& b) const;
  void conform_facts(const policy::Policy& rules, bool all);
  void judge(const policy::Policy& rules, Checks checks);

  Engine& engine_;
  Draft draft_;
  Writer writer_;
  // Traced once for each `inherits` document, so that one write sees one version of each ancestor.
  mutable std::pair<ValueId, LineagePtr> lineage_{};
  PolicyPtr policy_;
  std::optional<PiiFilter> pii_filter_;
  JournalEntry journal_;
  std::map<std::string, FactPtr> lost_;  // This draft's offers that lost or wait.
  std::optional<std::multimap<std::string, std::pair<Serial, Decision::Side>>> removals_;
};

}  // namespace ctxvc
