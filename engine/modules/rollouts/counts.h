#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
#include "engine/repository/catalog/counters.h"
#include "engine/repository/history/links.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc::rollouts {

// Holders that have no children are conversations, and those with the same link share one rollout.
struct RolloutId {
  ContextId parent;
  ContextId scope;   // The holder if it has children, and otherwise zeros.
  uint64_t tag = 0;  // Of the two revisions and the mode. Too short to confirm a guess at them.

  static RolloutId of(const Link& link, const ContextId& parent, const ContextId& scope);
  auto operator<=>(const RolloutId&) const = default;
};

struct Counts {
  struct Arm {
    uint64_t accepted = 0;
    uint64_t refused = 0;
    uint64_t validations = 0;
    uint64_t red = 0;
    uint64_t successes = 0;
    uint64_t failures = 0;
  };

  Time since = kNever;
  Arm stable;
  Arm canary;
  uint64_t shadowed = 0;
  uint64_t differences = 0;
  // The last few that were seen with the link. The rollout is over once none has it.
  std::vector<ContextId> holders;

  void add(const Counts& later);
};

// The counts of every rollout: a row each, and in memory what is yet to be added to it.
// Thread-safe.
class CountStore {
 public:
  explicit CountStore(Counters rows) : rows_(rows) {}

  void add(const RolloutId& id, const ContextId& holder, const Counts& counts);
  Counts read(const RolloutId& id);

  // Adds to the rows by compare-and-swap, so that daemons on one database lose nothing of each
  // other's. Returns whether there was anything. What fails is kept for the next time.
  bool save();
  void remove(const RolloutId& id);
  // Those that have a row, in order.
  std::vector<RolloutId> list(const RolloutId& after, size_t count_max);

 private:
  const Counters rows_;
  Mutex rows_mutex_ ACQUIRED_BEFORE(mutex_);  // A turn never waits for it.
  Mutex mutex_;
  std::map<RolloutId, Counts> unsaved_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::rollouts
