#pragma once

#include <cstddef>

namespace ctxvc::policy {

// Both count messages other than system messages.
struct Compaction {
  size_t after = 20;  // A summary is due when more than this many are in none.
  size_t keep = 6;    // The newest, which stay out of it with the rest of their turn.
};

}  // namespace ctxvc::policy
