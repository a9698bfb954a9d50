#pragma once

#include "storage/postgres/postgres_store.h"

namespace ctxvc::storage {

// Whether any program has the store open, this one included, going by the `application_name` of
// the database's sessions. Waits a moment for those of a program that has just ended. Throws as
// `open_postgres_store` does.
bool is_postgres_store_open(const PostgresOptions& options);

}  // namespace ctxvc::storage
