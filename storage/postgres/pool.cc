#include "storage/postgres/pool.h"

namespace ctxvc::storage::postgres {
namespace {

constexpr Timeout kProbeInterval{100};
// How long to wait for a borrowed connection while new ones can't be opened. A server that refuses
// new connections may still serve the existing ones.
constexpr Timeout kWaitInOutage{100};

}  // namespace

Pool::Pool(PostgresOptions options) : options_(std::move(options)), prober_([this] { probe(); }) {}

Pool::~Pool() {
  {
    const MutexLock lock(mutex_);
    is_closing_ = true;
  }
  prober_needed_.notify_one();
  prober_.join();
}

Pool::Answer Pool::run(std::span<const Statement> statements, Timeout extra) {
  std::unique_ptr<Connection> connection = borrow();
  try {
    Answer answer{connection->run(statements, extra), connection->warning()};
    give_back(std::move(connection));
    return answer;
  } catch (const Fault& fault) {
    if (!fault.is_refusal() && fault.kind != Fault::kDeadlocked) {
      const MutexLock lock(mutex_);
      idle_.clear();  // The idle connections lead to the same failed server.
    }
    give_back(nullptr);
    throw;
  } catch (...) {
    give_back(nullptr);
    throw;
  }
}

Rows Pool::read(const Statement& statement) {
  try {
    return std::move(run({&statement, 1}).rows.front());
  } catch (const Fault& fault) {
    if (fault.kind != Fault::kLost) throw;
  }
  return std::move(run({&statement, 1}).rows.front());
}

std::unique_ptr<Connection> Pool::connect() {
  if (const auto reason = outage()) throw Error(ErrorCode::kUnavailable, *reason);
  try {
    auto connection = std::make_unique<Connection>(options_.url, options_.timeout);
    server_run_id_ = connection->server_run_id();
    return connection;
  } catch (const Error& error) {
    const MutexLock lock(mutex_);
    outage_ = error.what();
    prober_needed_.notify_one();
    returned_.notify_all();
    throw Error(ErrorCode::kUnavailable, error.what());
  }
}

std::optional<std::string> Pool::outage() {
  const MutexLock lock(mutex_);
  return outage_;
}

std::unique_ptr<Connection> Pool::borrow() {
  MutexLock lock(mutex_);
  const auto began = std::chrono::steady_clock::now();
  for (;;) {
    while (!idle_.empty()) {
      std::unique_ptr<Connection> connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection->is_stale()) continue;
      ++lent_;
      return connection;
    }
    if (!outage_ && lent_ < options_.connections_max) break;
    const auto deadline = began + (outage_ ? kWaitInOutage : options_.timeout);
    if (lent_ == 0 || std::chrono::steady_clock::now() >= deadline) {
      throw Error(ErrorCode::kUnavailable,
                  outage_.value_or("every connection to PostgreSQL is busy; try again"));
    }
    returned_.wait_until(lock, deadline);
  }
  ++lent_;
  lock.unlock();
  try {
    return connect();
  } catch (...) {
    give_back(nullptr);
    throw;
  }
}

void Pool::give_back(std::unique_ptr<Connection> connection) {
  const MutexLock lock(mutex_);
  --lent_;
  if (connection) idle_.push_back(std::move(connection));
  returned_.notify_one();
}

void Pool::probe() {
  MutexLock lock(mutex_);
  for (;;) {
    prober_needed_.wait(lock, [&]() REQUIRES(mutex_) { return is_closing_ || outage_; });
    if (prober_needed_.wait_for(lock, kProbeInterval,
                                [&]() REQUIRES(mutex_) { return is_closing_; }))
      return;
    lock.unlock();
    std::optional<std::string> outage;
    try {
      const Connection trial(options_.url, options_.timeout);
    } catch (const Error& error) {
      outage = error.what();
    }
    lock.lock();
    outage_ = std::move(outage);
    returned_.notify_all();
  }
}

}  // namespace ctxvc::storage::postgres
