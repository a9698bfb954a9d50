#pragma once

#include "storage/postgres/connection.h"

namespace ctxvc::storage::postgres {

// Removes every row that was deleted or replaced before the call, and frees its space for new
// rows. Throws kUnavailable if something still needs such rows after `patience`: VACUUM itself
// would pass over them and report success. The connection must be the caller's own.
void vacuum(Connection& connection, Patience patience);

}  // namespace ctxvc::storage::postgres
