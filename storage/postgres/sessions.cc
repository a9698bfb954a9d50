#include "storage/postgres/sessions.h"

#include <thread>

#include "storage/postgres/connection.h"
#include "storage/postgres/url.h"

namespace ctxvc::storage {
namespace {

constexpr int kLooksMax = 20;
constexpr postgres::Timeout kLookEvery{100};

}  // namespace

// An open store always has a session, on which it listens for hints.
bool is_postgres_store_open(const PostgresOptions& options) {
  postgres::check_url(options.url);
  postgres::Connection connection(options.url, options.timeout);
  const postgres::Statement others{
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
      " AND application_name IN ('ctxvc', current_setting('application_name'))"};
  for (int look = 0; look < kLooksMax; ++look) {
    if (connection.run(others).size() == 0) return false;
    std::this_thread::sleep_for(kLookEvery);
  }
  return true;
}

}  // namespace ctxvc::storage
