#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

namespace ctxvc {

// A placeholder for an entry on which several merge bases disagree. It equals no value, so the two
// sides collide on that entry unless they have both resolved it the same way.
inline constexpr ValueId kDisputed{~uint64_t{0}};

struct MessageVersions {
  std::optional<State::Messages::Entry> before;
  std::optional<State::Messages::Entry> after;
};

// The messages that were added, removed or replaced. They are matched by id, because a message that
// came through a merge has a different position on each side.
std::map<MessageId, MessageVersions> changed_messages(const State& before, const State& after);

// One entry that the two sides changed in different ways.
struct Collision {
  std::string name;  // A key, `message:ID`, `policy` or `inherits`.
  ValueId base;      // Each side's value, if it has one.
  ValueId ours;
  ValueId theirs;
  Change take_theirs;  // The change that takes their side. Keeping ours needs no change.
};

// The changes that bring their side into our state, and the collisions that need a decision.
struct MergePlan {
  std::vector<Change> changes;
  std::vector<Collision> collisions;
};

enum class Purpose {
  kMerge,  // Their new messages come after ours, and a removal wins over an edit.
  // Messages return to their old positions, and removing one that was edited since is a collision.
  kRevert,
};

// Plans a three-way merge. Costs in proportion to what the sides changed, if the states share
// structure. What the scheduler recorded about expiry and fading doesn't count as a change.
MergePlan plan_merge(Values& values, const State& base, const State& ours, const State& theirs,
                     Purpose purpose);

}  // namespace ctxvc
