#pragma once

#include <set>
#include <vector>

#include "engine/repository/repository.h"

namespace ctxvc {

// The commits of one context that nothing reaches, and the values that nothing else uses.
class Garbage {
 public:
  // Commits of this time or later count as reached.
  explicit Garbage(Time spared_from = kNever) : spared_from_(spared_from) {}

  // May be given a view. It can be run again after more writes, and then reads only the
  // commits and values that it has not yet seen. It spares those commits, since a child may have
  // pinned them meanwhile, and the `inherited` ones.
  void survey(const Context& context, Time now, const std::set<Serial>& inherited = {});
  bool empty() const { return commits_.empty() && values_.empty(); }

  // The last survey must have been under this lock. Saves in bounded batches, each of which
  // leaves a context that verifies. Returns how many commits went.
  uint64_t remove(Repository& repository, Transaction& transaction);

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
  std::vector<Serial> commits_;  // In order, as is the next.
  std::vector<ValueId> values_;
};

}  // namespace ctxvc
