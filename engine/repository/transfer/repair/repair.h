#pragma once

#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/time.h"

namespace ctxvc {

struct Repaired {
  struct Loss {
    std::string context;  // Empty if the loss is store-wide, or if the context's name is lost too.
    std::string what;
  };

  std::vector<std::string> damaged_files;  // A line for each.
  std::vector<Loss> losses;
  uint64_t contexts_whole = 0;
  uint64_t contexts_mended = 0;
  uint64_t contexts_lost = 0;
  // Where the old files are now. Empty if nothing was damaged, and so nothing has changed.
  std::string kept_in;
};

// Builds a store that passes `verify` from what can be read of the closed store in `folder`, and
// swaps the two atomically. Any data that a lost row may have hidden or erased is discarded too, so
// that a repair doesn't undo an erasure.
Repaired repair(const std::string& folder, const Clock& clock, Random& random);

// Removes the copies of the data that an interrupted repair leaves beside `folder`. No erasure
// would remove anything from them.
void discard_unfinished_repair(const std::string& folder);

}  // namespace ctxvc
