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

// A draft under the rules of trust, conflict and policy. Every commit except the scheduler's
// housekeeping is made through one, so no write path can skip the rules. Methods throw kInvalid if
// the policy refuses a change.
class RuledDraft {
 public:
  struct Writer {
    Origin origin = Origin::kCaller;
    std::string_view author;
    // Win a dispute that would be lost on authority or time. A change to a critical field still
    // waits.
    bool forces = false;
  };

  RuledDraft(Engine& engine, Context& context, std::string_view branch, Time now, Writer writer);

  // The underlying draft, for changes that need no arbitration, such as a merge's. `finish` still
  // checks them against the policy.
  Draft& draft() { return draft_; }
  Context& context() const { return draft_.context(); }
  Reading reading() const { return reading_of(draft_.state()); }
  // The policy that this write's values are checked under.
  const policy::Policy& policy();
  PiiFilter& pii_filter();

  // `what` names the message to the user.
  MessageId append(std::string_view message, std::string_view what);
  // Like `append`, for a message that `checked_message` has already returned.
  MessageId append_checked(std::string message, std::string_view what);
  void replace(const MessageKey& key, std::string_view message, std::string_view what);

  // Whether a message's base64 has become an attachment, which can be erased without the message.
  bool has_extracted() const { return has_extracted_; }

  // Sets the tools or the settings, unless they are the same already. An empty list or object
  // removes them.
  void set_request_document(Document document, std::string_view json);

  // An offer is a proposed change to a fact. It may lose to the current fact, or be held as a claim
  // for a person to settle. `journal` records either outcome.
  void offer(const FactInput& input);
  void offer_removal(const std::string& key, std::string_view source);
  void offer_deprecation(const std::string& key, std::string_view source);
  // Arbitrates between the two sides' facts where a merge has a collision.
  void offer_theirs(const Collision& collision, const State& base, Serial their_head);
  // Applies a change that a merge brings from another branch. That branch may have had another
  // policy, so this branch's rules on personal data and critical fields are applied again.
  void adopt(Change change, Serial their_head);

  // Records a person's decision on a dispute: `fact` becomes the key's fact, and any claim on the
  // key is removed.
  void settle(const std::string& key, FactPtr fact, const Fact& disputed,
              Decision::Verdict verdict);
  // Builds a fact without offering it.
  std::shared_ptr<Fact> make(const FactInput& input);

  // For each step that a task has entered in this draft, applies the step's `set` and `drop`.
  void enter_steps();

  const JournalEntry& journal() const { return journal_; }
  // The keys of the facts that the draft has set or removed so far, sorted.
  std::vector<std::string> written_keys() const;

  enum class Checks { kOneStep, kAnyPath, kValuesOnly, kNone };
  // Checks the draft against the policy, and adds its commit and its journal entry to the context's
  // batch.
  VersionPtr finish(Checks checks, std::string message = {}, std::string metadata = {});
  // Adds only the journal entry, for a write whose offers all lost.
  void finish_without_commit();

 private:
  std::string to_store(std::string message, std::string_view what);
  // Returns whether `offered` may take the key. A dispute, if there is one, goes into the journal.
  bool arbitrate_offer(const std::string& key, const FactPtr& offered,
                       bool offered_is_later = true);
  // Records the ruling, holds the offer if it says so, and returns whether the offer won.
  bool apply_ruling(const std::string& key, const Fact& current, const FactPtr& offered,
                    Ruling ruling);
  void add_claim(const std::string& key, const FactPtr& offered);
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
  // The lineage, cached for each `inherits` document, so that one write sees one version of each
  // ancestor.
  mutable std::pair<ValueId, LineagePtr> lineage_{};
  PolicyPtr policy_;
  std::optional<PiiFilter> pii_filter_;
  bool has_extracted_ = false;
  JournalEntry journal_;
  std::map<std::string, FactPtr> lost_;  // This draft's offers that lost or were held.
  std::optional<std::multimap<std::string, std::pair<Serial, Decision::Side>>> removals_;
};

}  // namespace ctxvc
