#pragma once

#include <vector>

#include "engine/repository/objects/erasure.h"
#include "storage/store.h"

namespace ctxvc {

// A context's erasures, oldest first.
std::vector<Erasure> read_erasures(storage::Reader& reader, const ContextId& context);

}  // namespace ctxvc
