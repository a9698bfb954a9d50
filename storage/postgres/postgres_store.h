#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "storage/store.h"

namespace ctxvc::storage {

struct PostgresOptions {
  std::string url;             // As libpq reads it. It must name a host, and may name several.
  size_t connections_max = 8;  // Of the pool. Hints, a purge and each snapshot have one more.
  // How long the server may take over a small request. `purge` waits thrice that for old readers.
  std::chrono::milliseconds patience{5000};
};

// Creates the tables if they are missing. Throws kInvalid for a bad URL, and kUnavailable if no
// server will do. No message holds the password.
//
// A batch is durable when `write` returns, which throws kOutcomeUnknown if it can't tell. Such a
// batch may be visible before a standby has it. Writing an empty batch waits until all that is
// visible is durable, whoever wrote it. While the database is away, calls throw kUnavailable.
//
// A scan is one moment only for its first 32 rows, or fewer if they pass 128 KiB. Beyond that it
// visits once each row that is there throughout. A snapshot is one moment for all its reads.
// `purge` removes dead rows, and leaves their bytes in free space, the WAL, replicas and backups.
std::unique_ptr<Store> open_postgres_store(const PostgresOptions& options);

}  // namespace ctxvc::storage
