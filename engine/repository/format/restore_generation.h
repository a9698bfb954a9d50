#pragma once

#include <cstdint>

#include "base/time.h"
#include "storage/store.h"

// A restore takes a store back, while callers still hold epochs and cursors from the time that was
// lost. So each restore starts an era, and no number of an earlier era is given a new meaning.
namespace ctxvc {

// Zero for a store that was never restored.
uint64_t restore_generation_of(storage::Reader& store);
void start_restore_generation(storage::Store& store, Time now);

// The epoch that follows `epoch`.
uint64_t next_epoch(storage::Reader& store, uint64_t epoch);

}  // namespace ctxvc
