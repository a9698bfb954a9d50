#include "storage/postgres/postgres_store.h"

#include <semaphore>

#include "base/mutex.h"
#include "storage/postgres/hints.h"
#include "storage/postgres/name_order.h"
#include "storage/postgres/purge.h"
#include "storage/postgres/reads.h"
#include "storage/postgres/sql_batch.h"
#include "storage/postgres/tables.h"
#include "storage/postgres/url.h"

namespace ctxvc::storage {
namespace postgres {
namespace {

constexpr int kSnapshotsMax = 4;
constexpr int kAttemptsMax = 3;
constexpr int kPurgeTimeouts = 3;  // A standby reports its oldest snapshot only every 10 s.
constexpr int64_t kRowsMeasuredMax = 100'000;

// Throws if the server would log statements' parameters. They hold users' text, and no erasure can
// remove that from the server's log. Only a privileged role can turn the logging off, so the daemon
// can't do it itself. This is checked only at startup, so that a later change of settings doesn't
// stop a running daemon.
void refuse_logged_parameters(Connection& connection) {
  const Rows settings = connection.run({R"(
    SELECT name FROM pg_settings WHERE current_setting('log_parameter_max_length') <> '0' AND (
      name = 'log_statement' AND setting IN ('mod', 'all')
      OR name IN ('log_min_duration_statement', 'log_min_duration_sample') AND setting <> '-1'
      OR name = 'log_transaction_sample_rate' AND setting <> '0'))"});
  if (settings.size() == 0) return;
  fail(ErrorCode::kUnavailable,
       "PostgreSQL's {} would copy users' text to its log, where no erasure reaches it; as a "
       "superuser, run ALTER ROLE ... SET log_parameter_max_length = 0",
       settings.bytes(0, 0));
}

class PostgresStore final : public Store {
 public:
  explicit PostgresStore(const PostgresOptions& options)
      : timeout_(options.timeout), pool_(options) {}

  std::optional<std::string> get(std::string_view key) override { return reads_.get(key); }
  void get_many(std::span<const std::string> keys, const Visitor& visit) override {
    reads_.get_many(keys, visit);
  }
  void scan(const Range& range, const Visitor& visit) override { reads_.scan(range, visit); }
  void scan_names(std::string_view first, const Visitor& visit) override {
    name_order::scan([this](const Statement& it) { return pool_.read(it); }, first, visit);
  }
  size_t count_names() override {
    return pool_.read({fmt::format("SELECT count(*) FROM {}", name_order::kTable)}).number(0, 0);
  }

  bool write(const Batch& batch) override {
    if (const auto stall = standby_stall()) throw Error(ErrorCode::kUnavailable, *stall);
    const SqlBatch transaction(batch);
    const uint64_t doubts = doubts_;
    if (!transaction.conditions_held(commit(transaction))) return false;
    if (batch.writes.empty()) {
      doubts_settled_ = doubts;
    } else {
      hints_.announce(batch.owner);
    }
    return true;
  }

  void sync() override {
    if (is_synced()) return;
    try {
      (void)write({});
    } catch (const Error& error) {
      throw Error(ErrorCode::kOutcomeUnknown, error.what());
    }
  }

  bool is_synced() override { return doubts_settled_ == doubts_; }

  void purge(std::span<const Range> ranges) override {
    if (ranges.empty()) return;
    const MutexLock lock(purge_mutex_);
    purge_ranges(pool_, ranges, timeout_ * kPurgeTimeouts);
  }

  uint64_t disk_bytes() override {
    return pool_
        .read({"SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class"
               " WHERE relnamespace = 'ctxvc'::regnamespace AND relkind = 'r'"})
        .number(0, 0);
  }

  // Sums the rows' sizes, with an estimate for each row's header and index entry. For a range that
  // isn't within one context, it measures at most kRowsMeasuredMax rows, and reports the size of
  // the whole table if it reaches that limit.
  uint64_t disk_bytes(const Range& range) override {
    uint64_t bytes = 0;
    for (const Piece& piece : pieces_of(range)) {
      Statement sum{
          fmt::format(
              "SELECT CASE count(*) WHEN $5 THEN (SELECT sum(pg_total_relation_size(oid))::bigint"
              " FROM pg_class WHERE relkind = 'r' AND oid::regclass::text ~ '^{0}')"
              " ELSE sum(bytes) END FROM (SELECT pg_column_size(value) + 48"
              " + 2 * (octet_length(context) + octet_length(key)) AS bytes"
              " FROM {0} WHERE {1} LIMIT $5) AS measured",
              piece.relation(), piece.condition()),
          piece.parameters()};
      sum.parameters.push_back(
          Parameter::number(piece.is_in_one_context() ? INT64_MAX : kRowsMeasuredMax));
      bytes += pool_.read(sum).number(0, 0);
    }
    return bytes;
  }

  std::optional<std::string> write_obstacle() override {
    if (auto outage = pool_.outage()) return outage;
    try {
      return standby_stall();
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<Reader> snapshot() override {
    struct Session {
      explicit Session(std::counting_semaphore<>& places) : places(places) {}
      ~Session() { places.release(); }

      std::counting_semaphore<>& places;
      Mutex mutex;
      std::unique_ptr<Connection> connection GUARDED_BY(mutex);  // Null after a failure.
    };
    if (!snapshot_places_.try_acquire_for(timeout_)) {
      fail(ErrorCode::kUnavailable, "{} snapshots are open already; try again", kSnapshotsMax);
    }
    const auto session = std::make_shared<Session>(snapshot_places_);
    const MutexLock first_use(session->mutex);
    session->connection = pool_.connect();
    session->connection->run({"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"});
    session->connection->run({"SELECT 1"});  // The first query takes the snapshot.
    return std::make_unique<Reads>([session](const Statement& statement) {
      const MutexLock lock(session->mutex);
      std::unique_ptr<Connection> connection = std::move(session->connection);
      if (!connection) fail(ErrorCode::kUnavailable, "the snapshot was lost with its connection");
      Rows rows = connection->run(statement);
      session->connection = std::move(connection);
      return rows;
    });
  }

  bool is_shared() const override { return true; }
  uint32_t server_run_id() const override { return pool_.server_run_id(); }
  std::string identity() override {
    return std::string(
        pool_
            .read({"SELECT concat_ws(' ', system_identifier, pg_database.oid,"
                   " 'ctxvc.layout'::regclass::oid) FROM pg_control_system(), pg_database"
                   " WHERE datname = current_database()"})
            .bytes(0, 0));
  }
  std::string log_position() override {
    return std::string(pool_.read({"SELECT pg_current_wal_insert_lsn()::text"}).bytes(0, 0));
  }
  void listen(const Notice& notice) override { hints_.listen(notice); }

 private:
  std::vector<Rows> commit(const SqlBatch& transaction) {
    for (int attempt = 1;; ++attempt) {
      try {
        Pool::Answer answer = pool_.run(transaction.statements(), transaction.extra_timeout());
        // If a commit's wait for the synchronous standby is cancelled, the server reports success
        // with only a warning, although the standby may lack the commit.
        if (answer.warning) doubt(*answer.warning);
        return std::move(answer.rows);
      } catch (const Fault& fault) {
        if (fault.kind == Fault::kSilent) may_be_stalled_ = true;
        if (fault.kind == Fault::kLost || fault.kind == Fault::kSilent) doubt(fault.what());
        if (fault.is_refusal() || attempt == kAttemptsMax) throw;
      }
    }
  }

  [[noreturn]] void doubt(std::string_view cause) {
    ++doubts_;
    fail(ErrorCode::kOutcomeUnknown, "the write may or may not last: {}", cause);
  }

  // Returns a reason to refuse writes if commits are stuck waiting for a synchronous standby. A
  // commit that timed out here goes on waiting in the server, so sending more would use up the
  // server's connections.
  std::optional<std::string> standby_stall() {
    if (!may_be_stalled_) return std::nullopt;
    const Rows waiting =
        pool_.read({"SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
                    " AND query_start < now() - $1 * interval '1 millisecond'",
                    {Parameter::number(timeout_.count() / 2)}});
    if (waiting.size() != 0) {
      return "PostgreSQL is waiting for a synchronous standby; start one, or change "
             "synchronous_standby_names";
    }
    may_be_stalled_ = false;
    return std::nullopt;
  }

  const Timeout timeout_;
  Pool pool_;
  Reads reads_{[this](const Statement& statement) { return pool_.read(statement); }};
  Hints hints_{pool_};
  Mutex purge_mutex_;
  std::counting_semaphore<> snapshot_places_{kSnapshotsMax};
  // How many of this daemon's commits had an unknown outcome, and so may be visible but not
  // durable; and how many of those a later empty write has since made durable.
  std::atomic<uint64_t> doubts_ = 0, doubts_settled_ = 0;
  std::atomic<bool> may_be_stalled_ = false;
};

}  // namespace
}  // namespace postgres

std::unique_ptr<Store> open_postgres_store(const PostgresOptions& options) {
  if (options.connections_max == 0) refuse("the pool needs at least one connection to PostgreSQL");
  postgres::check_url(options.url);
  {
    postgres::Connection connection(options.url, options.timeout);
    postgres::refuse_logged_parameters(connection);
    postgres::prepare_tables(connection);
  }
  return std::make_unique<postgres::PostgresStore>(options);
}

}  // namespace ctxvc::storage
