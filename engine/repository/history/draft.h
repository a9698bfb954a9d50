#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

namespace ctxvc {

// New values under the context's next serial. They can be read through `Context::values()` at
// once, and vanish again unless `keep` is called. One at a time per context.
class NewValues {
 public:
  explicit NewValues(Context& context) : context_(context), serial_(next(context.last_serial())) {}
  ~NewValues();
  NewValues(const NewValues&) = delete;
  NewValues& operator=(const NewValues&) = delete;

  // Empty bytes are ValueId::kNone.
  ValueId add(std::string bytes);
  // For text that repeats, such as an author: uses the context's copy if it has one.
  ValueId share(std::string_view text);

  // Takes back one that `add` returned, and that nothing refers to.
  void withdraw(ValueId id);

  bool has_withdrawn() const { return !withdrawn_.empty(); }
  // Puts them into the context's batch, and returns the serial that they took.
  Serial keep();

 private:
  Context& context_;
  Serial serial_;
  uint64_t count_ = 0;
  std::set<ValueId> withdrawn_;
  std::vector<ValueId> shared_;
};

// A commit in the making. The context is untouched until `finish`.
class Draft {
 public:
  // Throws unless the branch exists; `main` of a new context need not.
  Draft(Context& context, std::string_view branch, Time now);

  Context& context() const { return context_; }
  NewValues& values() { return values_; }
  const Ref& branch() const { return branch_; }
  // Null for a context's first commit.
  const VersionPtr& parent() const { return parent_; }
  const State& before() const { return parent_ ? parent_->state : empty_; }
  // With the changes so far.
  const State& state() const { return state_; }
  Moment moment() const { return {commit_.turn, commit_.time}; }
  const std::vector<Change>& changes() const { return commit_.changes; }

  // Only for a merge, and before `finish`.
  Serial merged() const { return commit_.parents.back(); }
  bool is_merge() const { return parent_ids_.size() > 1; }

  void apply(Change change);
  // Appends a JSON object, and starts a turn if it is a user's message.
  MessageId append(std::string message);
  void replace(const MessageKey& key, std::string message);
  void raise_turn_to(uint64_t turn);
  // For what took place before it came here. kNever says that the time is not known.
  void set_happened_at(Time time) { commit_.happened_at = time; }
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
