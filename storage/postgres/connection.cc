#include "storage/postgres/connection.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <poll.h>

namespace ctxvc::storage::postgres {
namespace {

constexpr Oid kBytea = 17, kBigint = 20, kByteaArray = 1001, kBigintArray = 1016;
constexpr int kBinary = 1;

// These settings override whatever the server, the role or the URL sets. The planner's options
// force the one right plan for each of our statements, whatever the statistics say. The keep-alives
// let the server release the locks of a daemon that has vanished.
constexpr char kSettings[] = R"(
  SELECT current_setting('fsync'), (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::bigint,
         count(set_config(name, value, false)) FROM (VALUES
    ('synchronous_commit', CASE current_setting('synchronous_commit')
                           WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END),
    ('default_transaction_isolation', 'read committed'), ('client_min_messages', 'warning'),
    ('statement_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
    ('lock_timeout', '{}'), ('log_parameter_max_length_on_error', '0'),
    ('plan_cache_mode', 'force_generic_plan'), ('jit', 'off'), ('enable_seqscan', 'off'),
    ('enable_bitmapscan', 'off'), ('enable_sort', 'off'), ('enable_hashjoin', 'off'),
    ('enable_mergejoin', 'off'), ('max_parallel_workers_per_gather', '0'),
    ('tcp_keepalives_idle', '2'), ('tcp_keepalives_interval', '1'), ('tcp_keepalives_count', '3'),
    ('ctxvc.conditions', 'hold')) AS settings (name, value))";

void append_big_endian(std::string& out, uint64_t value, int bytes) {
  while (bytes-- > 0) out.push_back(static_cast<char>(value >> (8 * bytes)));
}

// The header of an array in binary format: one dimension, no nulls, the elements' type and count,
// and the first index.
std::string array_header(Oid element, size_t count) {
  std::string header;
  for (const uint64_t field : std::initializer_list<uint64_t>{1, 0, element, count, 1}) {
    append_big_endian(header, field, 4);
  }
  return header;
}

std::string last_error(const PGconn* link) {
  return absl::StrJoin(
      absl::StrSplit(PQerrorMessage(link), absl::ByAnyChar("\n\t "), absl::SkipEmpty()), " ");
}

std::string field(const PGresult* result, int name) {
  const char* text = PQresultErrorField(result, name);
  return text != nullptr ? text : "";
}

// Converts a failed result to a Fault. The error's detail is left out, because it may quote a row.
Fault fault_of(const PGresult* result) {
  const std::string state = field(result, PG_DIAG_SQLSTATE);
  const std::string cause = field(result, PG_DIAG_MESSAGE_PRIMARY);
  if (field(result, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") {
    return {Fault::kLost,
            "the connection to PostgreSQL was lost" + (cause.empty() ? "" : ": " + cause)};
  }
  const std::string message = "PostgreSQL refused: " + cause;
  if (state == "55P03") return {Fault::kLockTimeout, message};
  if (state == "40P01") return {Fault::kDeadlocked, message};
  if (state == "25006") return {Fault::kDemoted, message};
  if (state == "XX001" || state == "XX002") return {Fault::kRefused, message, ErrorCode::kDamaged};
  if (state == "42501") {
    return {Fault::kRefused, message +
                                 "; the role must own the schema ctxvc and its tables, or "
                                 "have CREATE on the database to make them"};
  }
  return {Fault::kRefused, message};
}

PGconn* connect(const std::string& url) {
  // The URL is expanded at `dbname`. It overrides the settings before that, and is overridden by
  // the ones after.
  const std::pair<const char*, const char*> settings[] = {{"connect_timeout", "2"},
                                                          {"tcp_user_timeout", "3000"},
                                                          {"keepalives_idle", "1"},
                                                          {"keepalives_interval", "1"},
                                                          {"application_name", "ctxvc"},
                                                          {"dbname", url.c_str()},
                                                          {"target_session_attrs", "read-write"},
                                                          {nullptr, nullptr}};
  std::vector<const char*> names, values;
  for (const auto& [name, value] : settings) {
    names.push_back(name);
    values.push_back(value);
  }
  return PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1);
}

}  // namespace

Parameter Parameter::bytes(std::optional<std::string_view> value) {
  return {kBytea, std::optional<std::string>(value)};
}

Parameter Parameter::number(int64_t value) {
  std::string encoded;
  append_big_endian(encoded, value, 8);
  return {kBigint, std::move(encoded)};
}

Parameter Parameter::array(std::span<const std::string_view> values) {
  std::string encoded = array_header(kBytea, values.size());
  for (const std::string_view value : values) {
    append_big_endian(encoded, value.size(), 4);
    encoded += value;
  }
  return {kByteaArray, std::move(encoded)};
}

Parameter Parameter::array(std::span<const int64_t> values) {
  std::string encoded = array_header(kBigint, values.size());
  for (const int64_t value : values) {
    append_big_endian(encoded, sizeof value, 4);
    append_big_endian(encoded, value, sizeof value);
  }
  return {kBigintArray, std::move(encoded)};
}

std::string_view Rows::bytes(int row, int column) const {
  return {PQgetvalue(result_.get(), row, column),
          static_cast<size_t>(PQgetlength(result_.get(), row, column))};
}

int64_t Rows::number(int row, int column) const {
  uint64_t value = 0;
  for (const unsigned char byte : bytes(row, column)) value = value << 8 | byte;
  return static_cast<int64_t>(value);
}

Connection::Connection(const std::string& url, Timeout timeout)
    : link_(connect(url), PQfinish), timeout_(timeout) {
  if (PQstatus(link_.get()) != CONNECTION_OK) {
    fail(ErrorCode::kUnavailable, "can't connect to PostgreSQL: {}", last_error(link_.get()));
  }
  const auto keep_warning = [](void* self, const PGresult* notice) {
    static_cast<Connection*>(self)->warning_ = field(notice, PG_DIAG_MESSAGE_PRIMARY);
  };
  PQsetNoticeReceiver(link_.get(), keep_warning, this);
  check(PQsetnonblocking(link_.get(), 1) == 0);
  check(PQenterPipelineMode(link_.get()));
  // The server's lock timeout is half of our own timeout. A long wait for a lock therefore ends in
  // a definite error, rather than in silence and an unknown outcome.
  const Rows server = run({fmt::format(kSettings, timeout.count() / 2)});
  server_run_id_ = static_cast<uint32_t>(server.number(0, 1));
  if (server.bytes(0, 0) != "on") {
    fail(ErrorCode::kUnavailable,
         "PostgreSQL runs with fsync off, so it can lose commits; set it on");
  }
}

std::vector<Rows> Connection::run(std::span<const Statement> statements, Timeout extra) {
  warning_.reset();
  // For each expected result: true if it answers a statement, false if it acknowledges a prepare.
  std::vector<bool> is_answer;
  for (const Statement& statement : statements) {
    const size_t prepared_before = prepared_.size();
    send(statement);
    if (prepared_.size() != prepared_before) is_answer.push_back(false);
    is_answer.push_back(true);
  }
  check(PQpipelineSync(link_.get()));

  std::vector<Rows> answers;
  // Read up to the pipeline's sync, because the commit follows the last answer and can fail too.
  for (size_t index = 0;;) {
    PGresult* result = next_result(timeout_ + extra);
    if (result == nullptr) {  // libpq ends each statement's results with a null.
      check(PQstatus(link_.get()) == CONNECTION_OK);
      continue;
    }
    Rows rows(result);
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_PIPELINE_SYNC) return answers;
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) throw fault_of(result);
    if (is_answer.at(index++)) answers.push_back(std::move(rows));
  }
}

Rows Connection::run(const Statement& statement, Timeout extra) {
  return std::move(run(std::span(&statement, 1), extra).front());
}

void Connection::send(const Statement& statement) {
  const int count = static_cast<int>(statement.parameters.size());
  if (count == 0) {
    return check(PQsendQueryParams(link_.get(), statement.sql.c_str(), 0, nullptr, nullptr, nullptr,
                                   nullptr, kBinary));
  }
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths, formats(count, kBinary);
  for (const auto& [type, encoded] : statement.parameters) {
    types.push_back(type);
    values.push_back(encoded ? encoded->data() : nullptr);
    lengths.push_back(encoded ? static_cast<int>(encoded->size()) : 0);
  }
  const auto [entry, is_new] =
      prepared_.try_emplace(statement.sql, std::to_string(prepared_.size()));
  const char* name = entry->second.c_str();
  if (is_new) check(PQsendPrepare(link_.get(), name, statement.sql.c_str(), count, types.data()));
  check(PQsendQueryPrepared(link_.get(), name, count, values.data(), lengths.data(), formats.data(),
                            kBinary));
}

PGresult* Connection::next_result(Timeout timeout) {
  while (PQisBusy(link_.get()) != 0) {
    const int unsent = PQflush(link_.get());
    check(unsent >= 0);
    if (PQisBusy(link_.get()) == 0) break;  // PQflush may have read the result.
    pollfd wanted{socket(), static_cast<short>(unsent != 0 ? POLLIN | POLLOUT : POLLIN)};
    if (poll(&wanted, 1, static_cast<int>(timeout.count())) == 0) {
      throw Fault(Fault::kSilent,
                  fmt::format("PostgreSQL did not answer within {} ms", timeout.count()));
    }
    check(PQconsumeInput(link_.get()));
  }
  return PQgetResult(link_.get());
}

void Connection::check(int status) const {
  if (status != 0) return;
  throw Fault(Fault::kLost, "the connection to PostgreSQL was lost: " + last_error(link_.get()));
}

bool Connection::is_stale() const {
  pollfd wanted{socket(), POLLIN};
  return poll(&wanted, 1, 0) != 0;
}

std::vector<std::string> Connection::notifications() {
  check(PQconsumeInput(link_.get()));
  std::vector<std::string> payloads;
  while (PGnotify* notification = PQnotifies(link_.get())) {
    if (notification->be_pid != PQbackendPID(link_.get()))
      payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

}  // namespace ctxvc::storage::postgres
