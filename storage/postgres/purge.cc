#include "storage/postgres/purge.h"

#include <set>
#include <thread>

#include "storage/postgres/tables.h"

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

void wait_for_old_transactions(Connection& connection, Timeout timeout) {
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
}

void vacuum(Connection& connection, std::string_view arguments, Timeout lock_timeout) {
  connection.run({fmt::format("SET lock_timeout = {}", lock_timeout.count())});
  // Otherwise it would keep its lock for as long as a standby is away. The write that then records
  // the purge as done does wait for the standby.
  connection.run({"SET synchronous_commit = local"});
  connection.run({fmt::format("VACUUM {}", arguments)}, kLongTimeout);
  if (const auto& warning = connection.warning())
    fail(ErrorCode::kUnavailable, "PostgreSQL did not remove the erased rows: {}", *warning);
}

// Returns false if the partition's lock could not be had. The connection is then unusable.
bool try_to_rewrite(Connection& connection, const std::string& partition) {
  const Rows vacuums = connection.run(
      {fmt::format("SELECT count(*) FROM pg_locks"
                   " WHERE relation = '{}'::regclass AND mode = 'ShareUpdateExclusiveLock'",
                   partition)});
  // Calls queue up behind a wait for the lock, so the wait is short. But autovacuum gives way only
  // to one that has waited for a second.
  const Timeout lock_timeout(vacuums.number(0, 0) > 0 ? 2000 : 50);
  try {
    vacuum(connection, "FULL " + partition, lock_timeout);
    return true;
  } catch (const Fault& fault) {
    if (fault.kind != Fault::kLockTimeout) throw;
    return false;
  }
}

}  // namespace

void purge_ranges(Pool& pool, std::span<const Range> ranges, Timeout timeout) {
  std::set<std::string> partitions;
  bool has_index_rows = false;
  for (const Range& range : ranges) {
    for (const Piece& piece : pieces_of(range)) {
      has_index_rows = has_index_rows || piece.table == Table::kIndexRows;
      for (std::string& name : piece.partitions()) partitions.insert(std::move(name));
    }
  }
  std::unique_ptr<Connection> connection = pool.connect();
  wait_for_old_transactions(*connection, timeout);
  for (const std::string& partition : partitions) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!try_to_rewrite(*connection, partition)) {
      if (std::chrono::steady_clock::now() >= deadline) {
        fail(ErrorCode::kUnavailable,
             "{} can't be rewritten while another transaction uses it, such as a backup or a dump; "
             "try again when that has ended",
             partition);
      }
      std::this_thread::sleep_for(10 * kAskAgainAfter);
      connection = pool.connect();
    }
  }
  // Every call uses this table, and it holds no user's text, so it only has its space freed.
  // Without FREEZE, VACUUM skips any page that someone is reading, and truncating would lock out
  // writers.
  if (has_index_rows)
    vacuum(*connection, "(FREEZE, TRUNCATE false) ctxvc.index_data", std::chrono::minutes(1));
}

}  // namespace ctxvc::storage::postgres
