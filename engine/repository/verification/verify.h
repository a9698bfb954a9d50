#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

struct Verified {
  struct Damage {
    std::string context;
    std::string problem;
  };

  uint64_t contexts = 0;
  uint64_t commits = 0;
  uint64_t values = 0;
  std::vector<Damage> damage;
};

// Verifies one context, or all if `context` is empty. It reads from the store rather than the
// cache, and recomputes every commit id. Writes can continue meanwhile.
Verified verify(Repository& repository, std::string_view context);
// Verifies one context. If it has been dropped meanwhile, the result is empty.
Verified verify_context(Repository& repository, const Names::Entry& entry);

}  // namespace ctxvc
