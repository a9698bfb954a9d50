#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/repository/repository.h"

namespace ctxvc {

// Reads the rows of some contexts with no lock, and returns those that a `forget` of the texts must
// look into: any that may hold a copy, has a file, or may have lost values that a backup still has.
// `contexts` are in stored order. `on_progress` gets how many have been read.
std::vector<ContextId> scan_for(Repository& repository, std::span<const Names::Entry> contexts,
                                const privacy::Redactor& texts,
                                const std::function<void(size_t)>& on_progress);

}  // namespace ctxvc
