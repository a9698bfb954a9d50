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

using Patience = std::chrono::milliseconds;
inline constexpr Patience kLongPatience =
    std::chrono::hours(1);  // For work that grows with a table.

// A value in PostgreSQL's binary form.
struct Parameter {
  static Parameter bytes(std::optional<std::string_view> value);
  static Parameter number(int64_t value);
  static Parameter array(std::span<const std::string_view> values);
  static Parameter array(std::span<const int64_t> values);

  Oid type;
  std::optional<std::string> encoded;
};

// It is prepared the first time that a connection meets it, if it has parameters.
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

// A request failed, and its connection is of no further use.
struct Fault : Error {
  enum Kind {
    kRefused,     // The server rolled it back.
    kDeadlocked,  // Likewise, and it may well pass the next time.
    kDemoted,     // Likewise: the server has become read-only.
    kLost,        // The connection broke.
    kSilent,      // No answer came in time.
  };
  Fault(Kind kind, const std::string& message, ErrorCode code = ErrorCode::kUnavailable)
      : Error(code, message), kind(kind) {}

  Kind kind;
};

// A session on a server that takes writes and makes them durable. For one thread at a time.
class Connection {
 public:
  Connection(const std::string& url, Patience patience);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Runs them in one round trip and, unless one says otherwise, one transaction. Throws Fault,
  // also if the server is silent for the usual patience and `extra`.
  std::vector<Rows> run(std::span<const Statement> statements, Patience extra = {});
  Rows run(const Statement& statement, Patience extra = {});

  // The last warning that the last `run` drew, if any.
  const std::optional<std::string>& warning() const { return warning_; }
  // Whether the server has spoken unasked, which to an idle session is a goodbye.
  bool is_stale() const;
  // The low bits of the microsecond in which its server started.
  uint32_t server_run_id() const { return server_run_id_; }

  int socket() const { return PQsocket(link_.get()); }
  // The payloads that other sessions have sent since the last call.
  std::vector<std::string> notifications();

 private:
  void send(const Statement& statement);
  PGresult* next_result(Patience patience);
  void check(int status) const;

  std::optional<std::string> warning_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> link_;
  Patience patience_;
  uint32_t server_run_id_ = 0;
  std::map<std::string, std::string> prepared_;  // Names, by SQL.
};

}  // namespace ctxvc::storage::postgres
