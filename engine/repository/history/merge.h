#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

namespace ctxvc {

// Stands in a merged base where the bases disagree. It equals nothing, so the two sides collide
// there unless they have settled it the same way.
inline constexpr ValueId kDisputed{~uint64_t{0}};

struct MessageVersions {
  std::optional<State::Messages::Entry> before;
  std::optional<State::Messages::Entry> after;
};

// The messages that were added, removed or replaced. By id, since one that came through a merge
// has another position on each side.
std::map<MessageId, MessageVersions> changed_messages(const State& before, const State& after);

// One entry that the two sides changed in different ways.
struct Collision {
  std::string name;  // A key, `message:ID`, `policy` or `inherits`.
  ValueId base;      // Each side's value, if it has one.
  ValueId ours;
  ValueId theirs;
  Change take_theirs;  // Keeping ours needs no change.
};

// What brings their changes into our state, and what can't be brought in without a decision.
struct MergePlan {
  std::vector<Change> changes;
  std::vector<Collision> collisions;
};

enum class Purpose {
  kMerge,   // Their new messages come after ours, and a removal wins over an edit.
  kRevert,  // Messages go back where they were, and one that was edited since is not just removed.
};

// Costs in proportion to what the sides changed, if the states share structure. What the
// scheduler recorded about expiry and fading counts as no change.
MergePlan plan_merge(Values& values, const State& base, const State& ours, const State& theirs,
                     Purpose purpose);

}  // namespace ctxvc
