#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

// Returns once the bytes of all that was erased or dropped before the call have left the store's
// files. Work that a crash interrupted is finished by the next call.
void purge_pending(Repository& repository);

}  // namespace ctxvc
