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

// Identifies a rollout. Its "holder" is the context that has the link with the canary. A shared
// holder, such as `config/prod`, has a rollout of its own. Holders without children, such as
// `support/1` and `support/2`, share one rollout if their links are the same.
struct RolloutId {
  ContextId parent;
  ContextId scope;  // The holder if it has children, and otherwise zeros.
  // A hash of the two revisions and the mode. It is too short to confirm a guess at them.
  uint64_t tag = 0;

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
  // The last few holders that were counted. The rollout is over once none of them has the link.
  std::vector<ContextId> holders;

  void add(const Counts& later);
};

// The counts of every rollout. Each has a row in the store, and increments are buffered in memory
// until `save`. Thread-safe.
class CountStore {
 public:
  explicit CountStore(Counters rows) : rows_(rows) {}

  void add(const RolloutId& id, const ContextId& holder, const Counts& counts);
  Counts read(const RolloutId& id);

  // Adds the buffered counts to the rows by compare-and-swap, so that daemons on one database don't
  // overwrite each other's. Returns whether there were any. Counts that can't be saved stay
  // buffered.
  bool save();
  void remove(const RolloutId& id);
  // The rollouts that have a row, in order, starting after `after`.
  std::vector<RolloutId> list(const RolloutId& after, size_t count_max);

 private:
  const Counters rows_;
  Mutex rows_mutex_ ACQUIRED_BEFORE(mutex_);  // Held during I/O, so `add` never takes it.
  Mutex mutex_;
  std::map<RolloutId, Counts> unsaved_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::rollouts
