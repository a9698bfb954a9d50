#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "storage/store.h"

namespace ctxvc::storage {

struct PostgresOptions {
  std::string url;  // A libpq connection URL. It must name a host, and may name several.
  // The size of the pool. Hints, a purge and each snapshot use one more connection each.
  size_t connections_max = 8;
  // The timeout for a small request. `purge` waits three times as long for old readers to finish.
  std::chrono::milliseconds timeout{5000};
};

// Opens the store, and creates its tables if they are missing. Throws kInvalid for a bad URL, and
// kUnavailable if no suitable server can be reached. No error message contains the password.
//
// A batch is durable when `write` returns. If `write` can't tell whether it is, it throws
// kOutcomeUnknown, and the batch may be visible before a standby has it. Writing an empty batch
// waits until every visible write is durable, whichever daemon made it. While the database is
// unreachable, calls throw kUnavailable.
//
// A scan reads from one snapshot only for its first 32 rows, or fewer if they exceed 128 KiB.
// Beyond that, it promises only to visit exactly once each row that exists throughout the scan. All
// reads through `snapshot` see the same snapshot.
//
// `purge` removes dead rows, but their bytes remain in free space, the WAL, replicas and backups.
std::unique_ptr<Store> open_postgres_store(const PostgresOptions& options);

}  // namespace ctxvc::storage
