#pragma once

#include "engine/repository/history/context.h"

// A job's commit follows a caller's at a time that nobody chooses, and each daemon makes its own.
namespace ctxvc {

// Of what the daemon decides, such as a deadline that has passed. A job has a name of its own.
inline constexpr std::string_view kSchedulerAuthor = "ctxvc";

bool is_by_job(Origin origin, std::string_view author);

// The first commit on the line from `start` that is neither a job's nor housekeeping.
CommitPtr skip_jobs(Context& context, CommitPtr start);

// The commit that a caller means, to explain, undo or annotate it. A name, a turn or a time passes
// over jobs and housekeeping; an id doesn't. Throws as `resolve` does.
CommitPtr commit_meant(Context& context, std::string_view rev, Time now);

}  // namespace ctxvc
