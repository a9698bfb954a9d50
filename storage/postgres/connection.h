#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace ctxvc::storage::postgres {

using Timeout = std::chrono::milliseconds;
// The timeout for work whose duration grows with the size of a table.
inline constexpr Timeout kLongTimeout = std::chrono::hours(1);

// A statement's parameter, in PostgreSQL's binary format.
struct Parameter {
  static Parameter bytes(std::optional<std::string_view> value);
  static Parameter number(int64_t value);
  static Parameter array(std::span<const std::string_view> values);
  static Parameter array(std::span<const int64_t> values);

  Oid type;
  std::optional<std::string> encoded;
};

// SQL with its parameters. If it has any, each connection prepares it on first use.
struct Statement {
  std::string sql;
  std::vector<Parameter> parameters;
};

class Rows {
 public:
  explicit Rows(PGresult* result) : result_(result, PQclear) {}

  int size() const { return PQntuples(result_.get()); }
  bool is_null(int row, int column) const { return PQgetisnull(result_.get(), row, column) != 0; }
  std::string_view bytes(int row, int column) const;
  int64_t number(int row, int column) const;

 private:
  std::unique_ptr<PGresult, void (*)(PGresult*)> result_;
};

// A request failed. Its connection must not be used again.
struct Fault : Error {
  enum Kind {
    kRefused,      // The server rolled it back.
    kLockTimeout,  // Likewise, because it waited too long for a lock.
    kDeadlocked,   // Rolled back because of a deadlock. A retry may well succeed.
    kDemoted,      // Rolled back because the server has become read-only.
    kLost,         // The connection broke.
    kSilent,       // No answer came in time.
  };
  Fault(Kind kind, const std::string& message, ErrorCode code = ErrorCode::kUnavailable)
      : Error(code, message), kind(kind) {}

  bool is_refusal() const { return kind == kRefused || kind == kLockTimeout; }

  Kind kind;
};

// A session with a server that accepts writes and makes them durable. Not thread-safe.
class Connection {
 public:
  Connection(const std::string& url, Timeout timeout);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Runs the statements in one round trip, and in one transaction unless their SQL says otherwise.
  // Throws Fault on any failure, including when the server sends nothing for the connection's
  // timeout (`timeout`) plus `extra`.
  std::vector<Rows> run(std::span<const Statement> statements, Timeout extra = {});
  Rows run(const Statement& statement, Timeout extra = {});

  // The last warning that the server sent during the last `run`, if any.
  const std::optional<std::string>& warning() const { return warning_; }
  // Whether the server has sent something unasked. On an idle session, that means it is closing the
  // connection.
  bool is_stale() const;
  // The low 32 bits of the server's start time, in microseconds.
  uint32_t server_run_id() const { return server_run_id_; }

  int socket() const { return PQsocket(link_.get()); }
  // The payloads of the notifications (NOTIFY) that other sessions have sent since the last call.
  std::vector<std::string> notifications();

 private:
  void send(const Statement& statement);
  PGresult* next_result(Timeout timeout);
  void check(int status) const;

  std::optional<std::string> warning_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> link_;
  Timeout timeout_;
  uint32_t server_run_id_ = 0;
  std::map<std::string, std::string> prepared_;  // The names of prepared statements, by their SQL.
};

}  // namespace ctxvc::storage::postgres
