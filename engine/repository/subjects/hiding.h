#pragma once

#include <functional>

#include "engine/repository/catalog/cases.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/subjects/plan.h"

namespace ctxvc {

struct CaseFindings {
  Forgotten forgotten;
  std::vector<LeftValue> left;
  Tally tally;  // Of the contexts that this call went through.
  uint64_t damaged_contexts = 0;
};

// Another worker has taken the case further, or the daemon is stopping.
struct CaseLeft : std::exception {};

// Gets how many contexts have been searched, and of how many. It may throw CaseLeft to stop the
// search.
using CaseProgress = std::function<void(size_t searched, size_t in_scope)>;

// Hides the person's own contexts, and then the copies in all others. Each context gets its erasure
// and its part of the case in one batch, and one that has a part is passed over. So this can be run
// again after a crash, or by two daemons at once. Throws CaseLeft if the other has finished.
CaseFindings hide_all(Repository& repository, const Case& record, const CasePlan& plan,
                      bool dry_run, const CaseProgress& on_progress);

}  // namespace ctxvc
