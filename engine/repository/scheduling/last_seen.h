#pragma once

#include "engine/repository/repository.h"

// At its start, a daemon can't tell a long stop from a clock that is far ahead. The store remembers
// roughly when one last ran, so that a person can be asked before anything is dropped.
namespace ctxvc {

// Records the present time, unless the record is within a day of it.
void mark_seen(Repository& repository);

// Throws kFailed if the clock is over 30 days past the record, and believing it would drop a
// context or a branch, or could have retention do so.
void require_believable_clock(Repository& repository, bool has_retention);

}  // namespace ctxvc
