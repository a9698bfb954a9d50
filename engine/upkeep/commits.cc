#include "engine/upkeep/commits.h"

namespace ctxvc::upkeep {

bool is_by_job(Origin origin, std::string_view author) {
  return origin == Origin::kScheduler && !author.empty() && author != kSchedulerAuthor;
}

CommitPtr skip_jobs(Context& context, CommitPtr start) {
  while (!start->seal && !start->parents.empty() &&
         (start->origin == Origin::kHousekeeping ||
          is_by_job(start->origin, context.values().text(start->author)))) {
    start = context.commit(start->first_parent());
  }
  return start;
}

}  // namespace ctxvc::upkeep
