#pragma once

#include <set>
#include <string>
#include <vector>

#include "storage/store.h"

namespace ctxvc::storage {

struct Salvaged {
  // A line for each damaged file.
  std::vector<std::string> findings;
  // Ranges of keys that could not be read. No other rows are missing, except for `lost_batches`.
  std::vector<Range> gaps;
  // Keys whose rows were copied from an older file, although a damaged block may have overwritten
  // or erased them.
  std::set<std::string, std::less<>> doubtful;
  // The raw bytes of the log's damaged records. The batches after them have been applied.
  std::vector<std::string> lost_batches;

  bool has_gap_in(const Range& range) const;
};

// Copies every readable row of the closed store in `folder` to `into`, and leaves `folder`
// unchanged. `scratch` is a working folder that is created and removed, and must be on the same
// file system. Throws kDamaged if both the manifest and a table are damaged, since nothing then
// says which rows are the newest.
Salvaged salvage(const std::string& folder, const std::string& scratch, Store& into);

}  // namespace ctxvc::storage
