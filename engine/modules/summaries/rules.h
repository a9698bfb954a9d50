#pragma once

#include <cstddef>

#include "engine/context/policy/parse/parse.h"

namespace ctxvc::policy {

// A policy's `compaction` section. Neither count includes system messages.
struct Compaction {
  size_t after = 20;  // A summary is due when more than this many are unsummarised.
  size_t keep = 6;    // The newest this many, and the rest of their turn, stay unsummarised.
};

void read_compaction(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
