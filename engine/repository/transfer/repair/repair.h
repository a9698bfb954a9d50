#pragma once

#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/time.h"

namespace ctxvc {

struct Repaired {
  struct Loss {
    std::string context;  // Empty if it is the store's own, or if the name is lost too.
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

// Builds a store that verifies from what can be read of the closed one in `folder`, and swaps the
// two in one step. Whatever a lost row may have hidden or erased is lost with it.
Repaired repair(const std::string& folder, const Clock& clock, Random& random);

// A repair that was cut off leaves copies of the data beside `folder`, which no erasure reaches.
void discard_unfinished_repair(const std::string& folder);

}  // namespace ctxvc
