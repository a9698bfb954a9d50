// Durable commits a second. One thread drives all the connections, each with one call in flight.

#include <poll.h>

#include <deque>

#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/harness/redis.h"
#include "bench/scenarios.h"

namespace ctxvc::bench {
namespace {

constexpr size_t kConnections = 64;
constexpr size_t kRounds = 7;

// For each connection, the turns that it takes in one round.
using Round = std::vector<std::span<const Turn>>;

Micros drive_ctxvc(Bench& bench, std::deque<Client>& clients, const Round& round) {
  const Stopwatch watch;
  auto lanes = kj::heapArrayBuilder<kj::Promise<void>>(kConnections);
  for (size_t i = 0; i < kConnections; ++i) lanes.add(commit_each(clients[i].store(), round[i]));
  kj::joinPromises(lanes.finish()).wait(bench.io.waitScope);
  return watch.elapsed();
}

// A turn as steps. The first sends a command, and each of the others starts by taking a reply.
using Steps = std::vector<void (*)(Redis&, const Turn&)>;

Micros drive_redis(std::deque<Redis>& connections, Round round, const Steps& steps) {
  const Stopwatch watch;
  std::vector<pollfd> sockets;
  std::vector<size_t> next_step(kConnections, 1);
  for (size_t i = 0; i < kConnections; ++i) {
    sockets.push_back({.fd = connections[i].descriptor(), .events = POLLIN});
    steps.front()(connections[i], round[i].front());
  }
  for (size_t busy = kConnections; busy > 0;) {
    check_call(::poll(sockets.data(), sockets.size(), -1) > 0, "poll");
    for (size_t i = 0; i < kConnections; ++i) {
      if (sockets[i].revents == 0) continue;
      steps[next_step[i]](connections[i], round[i].front());
      if (++next_step[i] < steps.size()) continue;
      next_step[i] = 1;
      round[i] = round[i].subspan(1);
      if (round[i].empty()) {
        sockets[i].fd = -1;
        --busy;
      } else {
        steps.front()(connections[i], round[i].front());
      }
    }
  }
  return watch.elapsed();
}

}  // namespace

void commits_from_many_connections(Bench& bench) {
  const RedisServer server(bench);
  Daemon daemon(bench);
  const size_t round_turns = bench.scaled(80);

  std::deque<Client> clients;
  std::deque<Redis> connections;
  std::deque<std::vector<Thread>> threads;
  std::deque<std::vector<Turn>> turns;
  std::vector<Round> rounds(kRounds);
  for (size_t i = 0; i < kConnections; ++i) {
    Client& client = clients.emplace_back(bench.io, daemon.address());
    client.send(client.store().pingRequest());
    connections.emplace_back(server.socket());
    const size_t start = i * bench.corpus.conversations().size() / kConnections;
    threads.push_back(bench.corpus.sample(fmt::format("agent{}", i), kRounds * round_turns, start));
    const std::span<const Turn> own = turns.emplace_back(turns_of(threads.back()));
    for (size_t r = 0; r < kRounds; ++r) {
      rounds[r].push_back(own.subspan(r * round_turns, round_turns));
    }
  }

  const Steps recipe_steps{recipe::begin_turn, recipe::continue_turn,
                           [](Redis& redis, const Turn&) { recipe::end_turn(redis); }};
  const Steps list_steps{list::begin_push, list::end_push};
  const auto [ours, snapshots, lists] = interleave(
      kRounds, 1, [&](size_t r) { return drive_ctxvc(bench, clients, rounds[r]); },
      [&](size_t r) { return drive_redis(connections, rounds[r], recipe_steps); },
      [&](size_t r) { return drive_redis(connections, rounds[r], list_steps); });

  Agent agent(daemon.client());
  for (const auto& own : threads) {
    for (const Thread& thread : own) {
      agent.read(thread, thread.messages.size());
      recipe::verify(connections.front(), thread);
      list::read(connections.front(), thread);
    }
  }

  const auto rate = [&](const Samples& times) {
    return 1e6 * kConnections * round_turns / times.p50();
  };
  const Figure commits{"commits_per_s", "Commits, 64 connections", rate(ours)};
  bench.report.compare("commits_to_recipe", commits,
                       {"redis_recipe_per_s", "the Redis recipe", rate(snapshots)}, at_least(2));
  bench.report.compare("commits_to_list", commits,
                       {"redis_list_per_s", "a Redis list", rate(lists)}, at_least(0.5));
}

}  // namespace ctxvc::bench
