#pragma once

#include "engine/repository/history/context.h"

// Skips the commits that the policy's jobs make. Such a commit follows a caller's at an
// unpredictable time, and each copy of a context makes its own, so callers rarely mean to name one.
namespace ctxvc {

// The author of the scheduler's own changes, such as for a deadline that has passed. A job's
// commits have the job's name as their author instead.
inline constexpr std::string_view kSchedulerAuthor = "ctxvc";

bool is_by_job(Origin origin, std::string_view author);

// The first commit on the line from `start` that is neither a job's nor housekeeping.
CommitPtr skip_jobs(Context& context, CommitPtr start);

// Resolves `rev` to the commit that a caller wants to explain, undo or annotate. A name, a turn or
// a time skips jobs' commits and housekeeping, but a commit id doesn't. Throws as `resolve` does.
CommitPtr commit_meant(Context& context, std::string_view rev, Time now);

}  // namespace ctxvc
