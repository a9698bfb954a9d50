#pragma once

#include <cstdint>
#include <vector>

#include "engine/repository/repository.h"

// The values that a context still had after a `forget`.
//
// An old backup may hold values that `gc`, a trim or a restore had removed from the store before
// the `forget` ran. The `forget` could not search those, and it keeps no text that a restore could
// search for. So in a backup that is older than a `forget`, only the survivors are known to be free
// of the forgotten text. The other values are called doubtful.
namespace ctxvc::backup {

struct Survivors {
  Time forgot_at;
  std::vector<uint64_t> values;  // The first 8 bytes of each value's salted digest, sorted.

  // Adds the values that the context has now. A dropped context has none.
  void read(storage::Reader& store, const ContextId& context);
  // Merges in `other` if it is for the same `forget`, and takes its place if it is for a later one.
  void update(const Survivors& other);
};

// Erases the doubtful values, under a receipt of their own, and returns how many there were.
// The policy, links and earlier receipts stay, as they do when a whole context is forgotten.
uint64_t erase_doubtful(Repository& repository, Transaction& transaction,
                        const Survivors& survivors);

}  // namespace ctxvc::backup
