#pragma once

#include <cstddef>

#include "engine/context/policy/parse/parse.h"

namespace ctxvc::policy {

// Both count messages other than system messages.
struct Compaction {
  size_t after = 20;  // A summary is due when more than this many are in none.
  size_t keep = 6;    // The newest, which stay out of it with the rest of their turn.
};

void read_compaction(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
