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

// Adds the store, as it is at one moment, to the folder. Writers go on meanwhile, but a purge waits
// until the copying is over. If it fails, or the machine does, the earlier backups are unharmed.
// The store remembers the folder, and tells its ledger of every later erasure.
Taken take(Repository& repository, const Request& request);

// Has the store forget the folder, which is left as it is. Throws kNotFound if it isn't known.
void release(Repository& repository, const std::string& folder);

// Tells the ledger of an existing folder of these contexts' erasures, or that they are dropped.
// Call it with the engine's mutex for backups held.
void add_to_ledger(Repository& repository, const std::string& folder,
                   const std::set<ContextId>& contexts);

}  // namespace ctxvc::backup
