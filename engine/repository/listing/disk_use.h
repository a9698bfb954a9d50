#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

struct DiskUse {
  struct Entry {
    std::string name;
    uint64_t bytes;
  };
  std::vector<Entry> contexts;  // By name.
  std::string next;
};

// Estimates each context's share of the store's files, with the same paging as `list_contexts`. It
// takes no lock, and reads at most about 256 KiB of each context.
DiskUse disk_use(Repository& repository, std::string_view prefix, std::string_view page,
                 std::string_view containing = {});

}  // namespace ctxvc
