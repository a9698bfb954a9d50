#pragma once

#include "storage/postgres/pool.h"
#include "storage/store.h"

namespace ctxvc::storage::postgres {

// Gives new files to the partitions that the ranges touch, one at a time, without the rows that
// were deleted or replaced before the call. Calls that need a partition wait while it is rewritten.
// If an old transaction or a lock is in the way for `timeout`, this throws kUnavailable and names
// it.
void purge_ranges(Pool& pool, std::span<const Range> ranges, Timeout timeout);

}  // namespace ctxvc::storage::postgres
