#pragma once

#include <set>
#include <string>
#include <vector>

#include "storage/store.h"

namespace ctxvc::storage {

struct Salvaged {
  // A line for each damaged file.
  std::vector<std::string> findings;
  // Rows may be missing from these, and from nowhere else but `lost_batches`.
  std::vector<Range> gaps;
  // Copied from an older file, though a damaged block may have overwritten or erased them.
  std::set<std::string, std::less<>> doubtful;
  // The bytes of the log's damaged records. The batches after them have been applied.
  std::vector<std::string> lost_batches;

  bool has_gap_in(const Range& range) const;
};

// Copies every row that can be read from the closed store in `folder`, which stays as it is.
// `scratch` is made and removed, and must be on the same file system. Throws kDamaged if both the
// manifest and a table are damaged, since nothing then says which rows are the newest.
Salvaged salvage(const std::string& folder, const std::string& scratch, Store& into);

}  // namespace ctxvc::storage
