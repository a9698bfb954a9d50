#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

namespace ctxvc {

// Adds values under the context's next serial. They can be read through `Context::values()` at
// once, and are removed again unless `keep` is called. A context can have only one at a time.
class NewValues {
 public:
  explicit NewValues(Context& context) : context_(context), serial_(next(context.last_serial())) {}
  ~NewValues();
  NewValues(const NewValues&) = delete;
  NewValues& operator=(const NewValues&) = delete;

  // Returns ValueId::kNone for empty bytes.
  ValueId add(std::string bytes, Value::Kind kind = Value::Kind::kText);
  // Like `add`, for text that repeats, such as an author. Reuses the context's copy if it has one.
  ValueId share(std::string_view text);

  // Removes a value that `add` returned. Nothing may refer to it.
  void withdraw(ValueId id);

  bool has_withdrawn() const { return !withdrawn_.empty(); }
  // Adds the values to the context's batch, and returns the serial that they were written under.
  Serial keep();

 private:
  Context& context_;
  Serial serial_;
  uint64_t count_ = 0;
  std::set<ValueId> withdrawn_;
  std::vector<ValueId> shared_;
  std::vector<ValueId> blobs_;  // Kept ones, which leave the cache when this is destroyed.
};

// A commit that is being built. The context is unchanged until `finish`.
class Draft {
 public:
  // Throws unless the branch exists, or is `main` of a new context.
  Draft(Context& context, std::string_view branch, Time now);

  Context& context() const { return context_; }
  NewValues& values() { return values_; }
  const Ref& branch() const { return branch_; }
  // Null for a context's first commit.
  const VersionPtr& parent() const { return parent_; }
  const State& before() const { return parent_ ? parent_->state : empty_; }
  // The state with the changes so far applied.
  const State& state() const { return state_; }
  Moment moment() const { return {commit_.turn, commit_.time}; }
  const std::vector<Change>& changes() const { return commit_.changes; }

  // The commit that is being merged in. Call it only for a merge, and before `finish`.
  Serial merged() const { return commit_.parents.back(); }
  bool is_merge() const { return parent_ids_.size() > 1; }

  void apply(Change change);
  // Loads in one pass the values that the changes take from earlier commits.
  void prefetch_values();
  // Appends a JSON object, and starts a turn if it is a user's message.
  MessageId append(std::string message);
  void replace(const MessageKey& key, std::string message);
  void raise_turn_to(uint64_t turn);
  // Records that the commit's content dates from an earlier time, or from an unknown one (kNever).
  void set_happened_at(Time time) { commit_.happened_at = time; }
  void set_labels(std::vector<LabelId> labels) { commit_.labels = std::move(labels); }
  void add_parent(const Commit& parent);
  void describe(Origin origin, std::string_view author, std::string message,
                std::string metadata = {});

  // Adds the commit to the context's batch, and moves the branch to it. `due` is when the new
  // head needs the scheduler for any reason but expiry and fading.
  VersionPtr finish(Time due = kNever);

 private:
  void checkpoint_parent_if_due();

  Context& context_;
  NewValues values_;
  Ref branch_;
  VersionPtr parent_;
  State empty_;
  State state_;
  Commit commit_;
  std::vector<CommitId> parent_ids_;
};

}  // namespace ctxvc
