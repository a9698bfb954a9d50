// ctxvcd on a PostgreSQL server of the scenario's own, on loopback.

#include "tests/support/postgres.h"

#include <libpq-fe.h>

#include <deque>

#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/scenarios.h"

namespace ctxvc::bench {
namespace {

using testing::Postgres;

std::string config_for(const std::string& url) { return fmt::format("postgres: '{}'\n", url); }

// The least that keeping a message in PostgreSQL can cost: one prepared statement, which commits.
class BareTable {
 public:
  explicit BareTable(const std::string& url) : link_(PQconnectdb(url.c_str()), PQfinish) {
    expect_done(PQexec(link_.get(),
                       "CREATE TABLE messages (thread text, place int, message text,"
                       " PRIMARY KEY (thread, place))"));
    expect_done(PQprepare(link_.get(), "", "INSERT INTO messages VALUES ($1, $2, $3)", 3, nullptr));
  }

  Micros insert(const Turn& turn) {
    const std::string place = std::to_string(turn.position);
    const std::array values = {turn.thread->name.c_str(), place.c_str(), turn.message().c_str()};
    const Stopwatch watch;
    expect_done(PQexecPrepared(link_.get(), "", values.size(), values.data(), nullptr, nullptr, 0));
    return watch.elapsed();
  }

 private:
  void expect_done(PGresult* result) {
    const bool is_done = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    if (!is_done) fail(ErrorCode::kFailed, "{}", PQerrorMessage(link_.get()));
  }

  std::unique_ptr<PGconn, void (*)(PGconn*)> link_;
};

// Agents that each have a connection and contexts of their own, spread over some of the daemons.
class Crowd {
 public:
  static constexpr size_t kConnections = 48;
  static constexpr size_t kRounds = 5;

  Crowd(Bench& bench, const std::deque<Daemon>& daemons, size_t daemons_used)
      : bench_(bench), round_turns_(bench.scaled(20)) {
    for (size_t i = 0; i < kConnections; ++i) {
      Client& client = clients_.emplace_back(bench.io, daemons[i % daemons_used].address());
      client.send(client.store().pingRequest());
      threads_.push_back(
          bench.corpus.sample(fmt::format("crowd{}/{}", daemons_used, i), kRounds * round_turns_,
                              i * bench.corpus.conversations().size() / kConnections));
      turns_.push_back(turns_of(threads_.back()));
    }
  }

  Micros play(size_t round) {
    const Stopwatch watch;
    auto lanes = kj::heapArrayBuilder<kj::Promise<void>>(kConnections);
    for (size_t i = 0; i < kConnections; ++i) {
      lanes.add(commit_each(clients_[i].store(),
                            std::span(turns_[i]).subspan(round * round_turns_, round_turns_)));
    }
    kj::joinPromises(lanes.finish()).wait(bench_.io.waitScope);
    return watch.elapsed();
  }

  void read_back(Agent& agent) const {
    for (const auto& own : threads_) {
      for (const Thread& thread : own) agent.read(thread, thread.messages.size());
    }
  }

  double rate(const Samples& rounds) const {
    return 1e6 * kConnections * round_turns_ / rounds.p50();
  }

 private:
  Bench& bench_;
  size_t round_turns_;
  std::deque<Client> clients_;
  std::deque<std::vector<Thread>> threads_;
  std::deque<std::vector<Turn>> turns_;
};

double number_from(const std::string& url, const std::string& sql) {
  return std::stod(Postgres::query(url, sql));
}

// With their indexes, and the space that plain vacuuming leaves in them.
double table_bytes(const std::string& url, std::string_view table) {
  Postgres::query(url, fmt::format("VACUUM ctxvc.{}", table));
  return number_from(url, fmt::format("SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE "
                                      "relkind = 'r' AND relname ~ '^{}'",
                                      table));
}

}  // namespace

void turn_on_postgres(Bench& bench) {
  constexpr size_t kBlockTurns = 20;
  Postgres server;
  const std::string url = server.new_database();
  BareTable table(url);
  Daemon daemon(bench, config_for(url));
  Agent agent(daemon.client());

  const auto threads = bench.corpus.sample("thread", bench.scaled(2500));
  const auto turns = turns_of(threads);
  const auto [ours, bare] = interleave(
      turns.size(), kBlockTurns, [&](size_t i) { return agent.turn(turns[i]); },
      [&](size_t i) { return table.insert(turns[i]); });
  for (const Thread& thread : threads) agent.read(thread, thread.messages.size());
  check(number_from(url, "SELECT count(*) FROM messages") == turns.size(),
        "every INSERT adds a row");

  bench.report.compare("postgres_turn",
                       {"postgres_turn_p50_us", "Turn on PostgreSQL, p50", ours.p50()},
                       {"postgres_insert_p50_us", "a bare INSERT", bare.p50()}, at_most(1.5));
  bench.report.record({"postgres_turn_p99_us", "  p99", ours.p99()});
  bench.report.record({"postgres_insert_p99_us", "  a bare INSERT, p99", bare.p99()});
}

void commits_through_several_daemons(Bench& bench) {
  Postgres server;
  const std::string config = config_for(server.new_database());
  std::deque<Daemon> daemons;
  std::deque<Crowd> crowds;
  for (size_t count = 1; count <= 3; ++count) {
    daemons.emplace_back(bench, config, fmt::format("daemon{}", count));
    crowds.emplace_back(bench, daemons, count);
  }

  const auto trial = [&](size_t i) {
    return [&, i](size_t round) { return crowds[i].play(round); };
  };
  const auto times = interleave(Crowd::kRounds, 1, trial(0), trial(1), trial(2));
  Agent agent(daemons.back().client());
  for (size_t i = 0; i < crowds.size(); ++i) {
    crowds[i].read_back(agent);
    bench.report.record({fmt::format("postgres_{}_daemons_per_s", i + 1),
                         fmt::format("Commits on PostgreSQL, daemons: {}", i + 1),
                         crowds[i].rate(times[i])});
  }
}

void disk_on_postgres(Bench& bench) {
  Postgres server;
  const std::string url = server.new_database();
  Daemon daemon(bench, config_for(url));
  const std::string log_position = "SELECT pg_current_wal_insert_lsn() - '0/0'";
  const double log_before = number_from(url, log_position);

  // With request ids, as the Python and TypeScript clients send them.
  const auto& threads = bench.corpus.conversations();
  double raw = 0;
  for (const Turn& turn : turns_of(threads)) {
    auto request = commit_request(daemon.client().store(), turn);
    request.initOptions().setRequestId(wire::text(std::to_string(turn.position)));
    daemon.client().send(kj::mv(request)).result();
    raw += turn.message().size();
  }
  const double log = number_from(url, log_position) - log_before;
  Agent agent(daemon.client());
  for (const Thread& thread : threads) agent.read(thread, thread.messages.size());

  bench.report.record({"postgres_contexts_bytes", "Disk on PostgreSQL: contexts",
                       table_bytes(url, "context_data")});
  bench.report.record({"postgres_indexes_bytes", "  names and request ids",
                       table_bytes(url, "index_data") + table_bytes(url, "name_data")});
  bench.report.record({"postgres_wal_bytes", "  WAL written", log});
  bench.report.record({"postgres_raw_bytes", "  the raw messages", raw});
}

}  // namespace ctxvc::bench
