#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

// What the scheduler should have done by now.
struct Backlog {
  Duration lag{};  // How long the oldest due work has waited.
  // Erasures whose bytes are still on disk a minute after `erase_at`.
  uint64_t erasures_overdue = 0;
  uint64_t purges = 0;  // Drops and erasures whose files have yet to be rewritten.
  std::vector<std::pair<ContextId, Serial>> overdue;  // Which erasures those are.
  std::vector<ErasureId> overdue_cases;               // They count among `erasures_overdue` too.
};

// Takes no lock, and reads only the first 1,000 rows of due work and of purges.
Backlog backlog_of(Repository& repository);

}  // namespace ctxvc
