#pragma once

#include <cstdint>

#include "base/time.h"
#include "storage/store.h"

// A restore takes a store back in time, while callers still hold epochs and cursors from the period
// that was lost. So each restore starts a new restore generation, and no number from an earlier
// generation is reused with a new meaning.
namespace ctxvc {

// Zero for a store that was never restored.
uint64_t restore_generation_of(storage::Reader& store);
void start_restore_generation(storage::Store& store, Time now);

// The epoch that follows `epoch`. It is greater than every epoch of an earlier restore generation.
uint64_t next_epoch(storage::Reader& store, uint64_t epoch);

}  // namespace ctxvc
