#pragma once

#include "engine/history/header.h"
#include "storage/store.h"

namespace ctxvc {

// Most saves only add rows to a context, and change its header and refs. A backup relies on that
// to copy no more than what is new, so each context counts the saves that do anything else, such
// as an erasure or a gc. This says whether `batch` is one. `stored` is the header that the store
// has.
bool is_rewrite(const ContextId& context, const Header& stored, const storage::Batch& batch);

}  // namespace ctxvc
