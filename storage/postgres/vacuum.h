#pragma once

#include "storage/postgres/connection.h"

namespace ctxvc::storage::postgres {

// Removes every row version that was deleted or replaced before the call, and frees its space for
// new rows. Throws kUnavailable if something, such as an old snapshot, still needs those rows after
// `timeout`, because VACUUM would skip them and still report success. The connection must not be
// one of the pool's.
void vacuum(Connection& connection, Timeout timeout);

}  // namespace ctxvc::storage::postgres
