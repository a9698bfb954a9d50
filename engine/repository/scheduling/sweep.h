#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

// How long the work of a context is put off when it fails.
inline constexpr Duration kSweepRetryAfter = std::chrono::seconds(30);

// A sweep that takes a context's jobs puts off their due time by this much. If they have not
// reported back by then, as after a crash, a later sweep takes them again.
inline constexpr Duration kJobsLease = std::chrono::seconds(30);

struct SweepReport {
  size_t contexts = 0;  // How many contexts were visited. Zero means that nothing was due.
  // How many of them failed. Their work is put off for a while, so that it doesn't block others.
  size_t failures = 0;
  // The contexts whose jobs are due, and which this sweep has taken for kJobsLease.
  std::vector<ContextId> jobs;
};

// The first rows of the index of due work, up to and including the time `until`.
std::vector<std::pair<Time, ContextId>> list_due(Repository& repository, Time until,
                                                 size_t count_max = SIZE_MAX);

// Does the work that is due on a branch, and sets the branch's next `due` time.
using TendBranch = std::function<void(Context&, const std::string& branch, Time now)>;

// Does a bounded share of the work that is due: tends branches, erases, and removes branches and
// contexts whose time has run out. It reads only the index of due work, so it is cheap when there
// is none, and after downtime it simply finds more.
SweepReport sweep(Repository& repository, const TendBranch& tend);

}  // namespace ctxvc
