#pragma once

#include <cstdint>
#include <functional>

#include "storage/store.h"

namespace ctxvc::migration {

// Finds what would make the rows of `target` equal to those of `source`, a bounded stretch of keys
// at a time, and gives it to `take` in batches of one owner each. `take` may write to `target`.
// The rows for the format, an unfinished move, purges and reservations are each store's own, and
// are passed over. Returns how many rows of the source it compared.
uint64_t for_each_difference(storage::Reader& source, storage::Reader& target,
                             const std::function<void(const storage::Batch&)>& take);

}  // namespace ctxvc::migration
