#pragma once

#include "engine/history/header.h"
#include "storage/store.h"

namespace ctxvc {

// Most saves only add rows to a context, and change its header and refs. A backup relies on that
// to copy no more than what is new, so each context counts the saves that do anything else, such
// as an erasure or a gc. If `batch` is one, this adds the new count to it, and returns true.
// `stored` is the header that the store has.
bool count_rewrite(storage::Reader& store, const ContextId& context, const Header& stored,
                   storage::Batch& batch);

}  // namespace ctxvc
