#pragma once

#include "engine/repository/repository.h"

// At startup, a daemon can't tell a long downtime from a clock that is far ahead. So the store
// records roughly when a daemon last ran, and a person is asked before a big jump drops anything.
namespace ctxvc {

// Records the present time, unless the record is within a day of it.
void mark_seen(Repository& repository);

// Throws kFailed if the clock is over 30 days past the recorded time, and trusting it would drop a
// context or a branch, or could make retention do so.
void require_believable_clock(Repository& repository, bool has_retention);

}  // namespace ctxvc
