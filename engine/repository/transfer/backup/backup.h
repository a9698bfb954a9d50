#pragma once

#include <optional>
#include <string>

#include "engine/repository/repository.h"

namespace ctxvc::backup {

struct Request {
  std::string folder;
  bool ledger_only = false;
  size_t keep = 0;
};

struct Taken {
  std::optional<uint64_t> number;
  Time time;
  uint64_t contexts = 0;
  uint64_t bytes = 0;
  uint64_t bytes_added = 0;
  uint64_t erasures = 0;
  uint64_t removed = 0;
};

// Adds a backup of a snapshot of the store to the folder. Writes can continue meanwhile, but a
// purge waits until the copying is over. A failure or a crash leaves the earlier backups unharmed.
// The store remembers the folder, and adds every later erasure to its ledger.
Taken take(Repository& repository, const Request& request);

// Removes the folder from the store's list, and leaves its files unchanged. Throws kNotFound if it
// isn't listed.
void release(Repository& repository, const std::string& folder);

// Adds these contexts' erasures or drops to the ledger of an existing folder. The caller must hold
// `JobLocks::backup`.
void add_to_ledger(Repository& repository, const std::string& folder,
                   const std::set<ContextId>& contexts);

}  // namespace ctxvc::backup
