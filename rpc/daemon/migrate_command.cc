#include "rpc/daemon/migrate_command.h"

#include <sys/stat.h>

#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "engine/repository/transfer/migration/migrate.h"
#include "engine/repository/transfer/repair/repair.h"
#include "rpc/daemon/data_folder.h"
#include "storage/postgres/postgres_store.h"
#include "storage/postgres/sessions.h"
#include "storage/rocksdb/rocks_store.h"

namespace ctxvc {
namespace {

using Ticks = std::chrono::steady_clock;

constexpr auto kProgressEvery = std::chrono::seconds(5);

void require_source(const MigrateOptions& options) {
  if (options.to == "postgres") {
    // No check for daemons is needed: the folder's lock, which is taken later, excludes them.
    if (std::error_code missing;
        std::filesystem::is_empty(options.data + "/store", missing) || missing) {
      refuse("there is no store in {}; give the data folder with --data", in_quotes(options.data));
    }
  } else if (storage::is_postgres_store_open({.url = options.postgres})) {
    // Even an idle daemon could acknowledge writes later, which the copy would lack.
    fail(ErrorCode::kUnavailable,
         "a daemon is still connected to the database; stop them all, and run this again");
  }
}

void print(const MigrateOptions& options, const migration::Migrated& moved) {
  const bool to_postgres = options.to == "postgres";
  fmt::print("{} the store to {}. Contexts: {}, commits: {}, rows: {}\n",
             moved.resumed ? "Finished copying" : "Copied",
             to_postgres ? "PostgreSQL" : options.data, moved.contexts, moved.commits, moved.rows);
  if (moved.problems == 0) {
    fmt::print("Every row is the same in both, and the copy verifies.\n");
  } else {
    fmt::print("Every row is the same in both. Problems: {}; `ctxvc verify` lists them\n",
               moved.problems);
  }
  fmt::print(
      "The source still holds everything, and no erasure in the copy will reach it.\n"
      "Don't serve it again. Once the copy is in use, {}.\n",
      to_postgres ? fmt::format("delete {}/store", options.data) : "drop the schema ctxvc");
}

}  // namespace

void run_migration(const MigrateOptions& options) {
  if (options.to != "postgres" && options.to != "data") {
    // The value is not quoted, as it may be a URL with a password.
    refuse("--migrate-to takes `postgres` or `data`; --postgres and --data say where those are");
  }
  if (options.postgres.empty()) refuse("a move needs the database; give its URL with --postgres");
  if (options.data.empty()) refuse("a move needs the data folder; give it with --data");
  require_source(options);
  require_own_store(options.data);
  ::umask(S_IRWXG | S_IRWXO);
  const DataFolder folder(options.data);
  folder.require_whole();
  discard_unfinished_repair(folder.store_folder());
  auto source = storage::open_postgres_store({.url = options.postgres});
  auto target = storage::open_rocks_store({folder.store_folder()});
  if (options.to == "postgres") std::swap(source, target);

  Ticks::time_point next_report;
  const auto report = [&](uint64_t rows) {
    if (Ticks::now() < next_report) return;
    next_report = Ticks::now() + kProgressEvery;
    fmt::print(stderr, "Rows copied so far: {}\n", rows);
  };
  SecureRandom random;
  print(options, migration::migrate(*source, *target, SystemClock(), random,
                                    {.with_damaged = options.with_damaged, .on_progress = report}));
}

}  // namespace ctxvc
