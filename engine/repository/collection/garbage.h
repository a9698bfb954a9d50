#pragma once

#include <set>
#include <vector>

#include "engine/repository/repository.h"

namespace ctxvc {

// Mark and sweep for one context: finds the unreachable commits, and the values that nothing else
// uses.
class Garbage {
 public:
  // Commits from `spared_from` or later count as reachable.
  explicit Garbage(Time spared_from = kNever) : spared_from_(spared_from) {}

  // Finds the garbage, treating the `inherited` commits as reachable. `context` may be a view. The
  // survey can be repeated after more writes, and then reads only the new commits and values. It
  // keeps all the new commits, since a child may have pinned them meanwhile.
  void survey(const Context& context, Time now, const std::set<Serial>& inherited = {});
  bool empty() const { return commits_.empty() && values_.empty(); }

  // Removes the garbage, and returns how many commits it removed. The last survey must have been
  // made under this transaction. Saves in bounded batches, each of which leaves a context that
  // passes `verify`.
  uint64_t remove(Transaction& transaction);

 private:
  void mark_commits(const Context& context, std::vector<Serial> heads);
  void mark_other_uses(const Context& context);
  bool is_reached(Serial serial) const {
    return raw(serial) < reached_.size() && reached_[raw(serial)];
  }

  Time spared_from_;
  Serial surveyed_{};
  std::vector<bool> reached_;  // By serial.
  std::vector<ValueId> used_;
  std::vector<Serial> commits_;  // The garbage commits and values, both sorted.
  std::vector<ValueId> values_;
};

}  // namespace ctxvc
