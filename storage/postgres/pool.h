#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "base/mutex.h"
#include "storage/postgres/connection.h"
#include "storage/postgres/postgres_store.h"

namespace ctxvc::storage::postgres {

// A pool of connections, each borrowed for one round trip. No caller's code runs while a connection
// is borrowed, so nobody can hold one while waiting for another. After a failure to connect, only
// the pool's own thread retries, and callers who need a new connection get kUnavailable until it
// succeeds. Thread-safe.
class Pool {
 public:
  explicit Pool(PostgresOptions options);
  ~Pool();

  // `run` throws Fault if the request may have been sent, and a plain kUnavailable if it was not.
  struct Answer {
    std::vector<Rows> rows;
    std::optional<std::string> warning;
  };
  Answer run(std::span<const Statement> statements, Timeout extra = {});
  // Runs a read-only statement, and retries it once on a new connection if the connection is lost.
  Rows read(const Statement& statement);

  // Opens a connection outside the pool, which the caller owns.
  std::unique_ptr<Connection> connect();
  // Why the database can't be reached, if it can't.
  std::optional<std::string> outage();
  // The server run id that the newest connection saw. See `Store::server_run_id`.
  uint32_t server_run_id() const { return server_run_id_; }

 private:
  std::unique_ptr<Connection> borrow();
  void give_back(std::unique_ptr<Connection> connection);
  void probe();

  const PostgresOptions options_;
  Mutex mutex_;
  std::condition_variable returned_, prober_needed_;
  std::vector<std::unique_ptr<Connection>> idle_ GUARDED_BY(mutex_);
  size_t lent_ GUARDED_BY(mutex_) = 0;
  std::optional<std::string> outage_ GUARDED_BY(mutex_);
  std::atomic<uint32_t> server_run_id_ = 0;
  bool is_closing_ GUARDED_BY(mutex_) = false;
  std::thread prober_;
};

}  // namespace ctxvc::storage::postgres
