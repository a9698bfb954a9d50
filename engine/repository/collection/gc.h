#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

struct Collected {
  uint64_t commits_removed = 0;
  uint64_t bytes_before = 0;
  uint64_t bytes_after = 0;
};

// Removes the commits that no ref reaches, with their notes and the values that nothing else uses,
// and then compacts the store. Writes can continue meanwhile. Commits that a child's history
// inherits from are kept. `before_compacting` may add rows, such as derived ones.
Collected collect_garbage(
    Repository& repository, const std::function<void()>& before_compacting = [] {});

}  // namespace ctxvc
