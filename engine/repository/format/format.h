#pragma once

#include <cstdint>

#include "base/crypto.h"
#include "storage/store.h"

namespace ctxvc {

// The version of docs/format.md that this build reads and writes.
inline constexpr uint32_t kFormatVersion = 2;

// Stamps an empty store, and returns the store's own salt. Throws kFailed, and changes nothing,
// if the store is of a newer format or is not ours.
// A store of format 1 is stamped as being upgraded, after which 0.1.0 no longer opens it.
Salt open_format(storage::Store& store, Random& random);

bool is_being_upgraded(storage::Reader& store);
void end_upgrade(storage::Store& store);

}  // namespace ctxvc
