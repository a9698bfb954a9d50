#include "storage/postgres/vacuum.h"

#include <thread>

namespace ctxvc::storage::postgres {
namespace {

constexpr Timeout kAskAgainAfter{20};

// Lists whatever stops VACUUM from removing the rows that transactions up to $1 deleted. A
// transaction that has written counts whichever database it is in, because it holds back every new
// snapshot in this one. A session without a database belongs to a standby that has
// hot_standby_feedback on.
constexpr char kHolders[] = R"(
  SELECT holder FROM (
      SELECT 'the transaction of process ' || pid, backend_xid FROM pg_stat_activity
    UNION ALL
      SELECT 'the snapshot of process ' || pid, backend_xmin FROM pg_stat_activity
      WHERE coalesce(datname = current_database(), true)
        AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
    UNION ALL SELECT 'the replication slot ' || slot_name, xmin FROM pg_replication_slots
    UNION ALL SELECT 'the prepared transaction ' || transaction, transaction FROM pg_prepared_xacts
  ) AS holders (holder, oldest)
  WHERE age(oldest) >= age(($1 % 4294967296)::text::xid)
  UNION ALL SELECT 'the setting ' || name FROM pg_settings
  WHERE name = 'vacuum_defer_cleanup_age' AND setting <> '0')";

}  // namespace

void vacuum(Connection& connection, Timeout timeout) {
  const int64_t now = connection.run({"SELECT txid_current()"}).number(0, 0);
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (;;) {
    const Rows holders = connection.run({kHolders, {Parameter::number(now)}});
    if (holders.size() == 0) break;
    if (std::chrono::steady_clock::now() >= deadline) {
      fail(ErrorCode::kUnavailable, "PostgreSQL keeps erased rows for {}; end it, and try again",
           holders.bytes(0, 0));
    }
    std::this_thread::sleep_for(kAskAgainAfter);
  }
  // VACUUM may have to wait for another daemon's VACUUM, or for autovacuum to give way.
  connection.run({"SET lock_timeout = '1min'"});
  // Without FREEZE, VACUUM skips any page that someone is reading. Truncating the table would lock
  // out writers.
  connection.run({"VACUUM (FREEZE, TRUNCATE false) ctxvc.context_data, ctxvc.index_data"},
                 kLongTimeout);
  if (const auto& warning = connection.warning()) {
    fail(ErrorCode::kUnavailable, "PostgreSQL did not remove the erased rows: {}", *warning);
  }
}

}  // namespace ctxvc::storage::postgres
