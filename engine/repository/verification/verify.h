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

// Reads one context, or all if `context` is empty, from the store rather than the cache, and
// recomputes every id. Writers go on meanwhile.
Verified verify(Repository& repository, std::string_view context);
// One that has been dropped meanwhile counts for nothing.
Verified verify_context(Repository& repository, const Names::Entry& entry);

}  // namespace ctxvc
