#pragma once

#include <cstdint>
#include <vector>

#include "engine/repository/repository.h"

// A `forget` can't see what `gc`, a trim or a restore has taken out of the store, and it keeps no
// text by which a restore could look for itself. So of a backup that is older than a `forget`, only
// the values that the store still had afterwards are known to be clear. The others are doubtful.
namespace ctxvc::backup {

struct Survivors {
  Time forgot_at;
  std::vector<uint64_t> values;  // The start of each one's salted digest, in order.

  // Of a context that has been dropped, there are none.
  void read(storage::Reader& store, const ContextId& context);
  // Takes in another reading, unless it is of an earlier `forget`.
  void update(const Survivors& other);
};

// Erases the doubtful values, under a receipt of their own, and returns how many there were.
// The policy, links and earlier receipts stay, as they do when a whole context is forgotten.
uint64_t erase_doubtful(Repository& repository, Transaction& transaction,
                        const Survivors& survivors);

}  // namespace ctxvc::backup
