#include "engine/repository/history/job_commits.h"

#include "engine/repository/history/revision.h"

namespace ctxvc {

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

CommitPtr commit_meant(Context& context, std::string_view rev, Time now) {
  CommitPtr named = resolve(context, rev, now).commit;
  const bool is_loose = rev.empty() || rev.find(':') != std::string_view::npos ||
                        context.find_ref(rev, now) != nullptr;
  return is_loose ? skip_jobs(context, std::move(named)) : named;
}

}  // namespace ctxvc
