#pragma once

#include <string>

namespace ctxvc {

struct MigrateOptions {
  std::string to;  // `postgres` or `data`.
  std::string data;
  std::string postgres;
  bool with_damaged = false;
};

// `ctxvcd --migrate-to`: copies the store from one back end to the other, and prints what it did.
void run_migration(const MigrateOptions& options);

}  // namespace ctxvc
