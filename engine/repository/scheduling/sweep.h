#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

// How long the work of a context is put off when it fails.
inline constexpr Duration kSweepRetryAfter = std::chrono::seconds(30);

// If a context's upkeep has not reported back by then, as after a crash, it is claimed again.
inline constexpr Duration kJobsLease = std::chrono::seconds(30);

struct SweepReport {
  size_t contexts = 0;          // Visited. Zero means that nothing was due.
  size_t failures = 0;          // Their work is put off for a while, so that it blocks no other's.
  std::vector<ContextId> jobs;  // Those whose jobs are due, and which it has claimed.
};

// Does what a branch's `due` time stands for, and sets that time again.
using TendBranch = std::function<void(Context&, const std::string& branch, Time now)>;

// Does a bounded share of the work that is due: tends branches, erases, and removes branches and
// contexts whose time has run out. It reads only the index of due work, so it is cheap when there
// is none, and after downtime it simply finds more.
SweepReport sweep(Repository& repository, const TendBranch& tend);

}  // namespace ctxvc
