#pragma once

#include "storage/postgres/postgres_store.h"

namespace ctxvc::storage {

// Whether any program has the store open, including this one, judging by the `application_name` of
// the database's sessions. Waits briefly for the sessions of a program that has just exited to
// close. Throws as `open_postgres_store` does.
bool is_postgres_store_open(const PostgresOptions& options);

}  // namespace ctxvc::storage
