// Backups of a large store, and what they do to turns.

#include <future>

#include "base/time.h"
#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/scenarios.h"

namespace ctxvc::bench {
namespace {

constexpr size_t kCommitsEach = 20;

struct Backed {
  Micros time;
  double bytes;
};

Backed back_up(Client& client, const std::string& folder, size_t contexts) {
  auto request = client.store().backupRequest();
  request.setFolder(wire::text(folder));
  const Stopwatch watch;
  const auto reply = client.send(kj::mv(request));
  const Micros time = watch.elapsed();
  check(reply.result().getContexts() == contexts, "a backup holds every context");
  return {time, static_cast<double>(reply.result().getBytesAdded())};
}

}  // namespace

void turn_during_backup(Bench& bench) {
  Daemon daemon(bench);
  Agent agent(daemon.client());
  const size_t others = bench.scaled(50'000);
  double raw_bytes = 0;
  for (size_t i = 0; i < others; ++i) {
    const Thread other =
        bench.corpus.thread(fmt::format("t/{}", i), kCommitsEach, i * kCommitsEach);
    agent.import(other, kCommitsEach);
    for (const std::string& message : other.messages) raw_bytes += message.size();
  }
  // Compactions that the loading left behind would count against the idle turns.
  daemon.client().send(daemon.client().store().gcRequest());

  const Thread thread = bench.corpus.thread("thread", bench.scaled(100'000));
  size_t turns = 0;
  const auto turn = [&] { return agent.turn({&thread, turns++}); };
  Samples idle;
  while (turns < bench.scaled(3000)) idle.add(turn());

  const std::string folder = bench.scratch / "backups";
  const auto on_a_thread = [&] {
    auto io = kj::setupAsyncIo();
    Client own(io, daemon.address());
    return back_up(own, folder, others + 1);
  };
  auto running = std::async(std::launch::async, on_a_thread);
  Samples busy;
  do busy.add(turn());
  while (turns + 1 < thread.messages.size() &&
         running.wait_for(Duration::zero()) != std::future_status::ready);
  const Backed full = running.get();

  back_up(daemon.client(), folder, others + 1);
  turn();
  const Backed next = back_up(daemon.client(), folder, others + 1);

  bench.report.record(
      {"backup_full_us", "Full backup of 50,000 contexts, beside turns", full.time});
  bench.report.record({"backup_full_bytes", "  its size", full.bytes});
  bench.report.record({"backup_raw_bytes", "  the raw messages", raw_bytes});
  bench.report.record({"backup_next_us", "Next backup, after one turn", next.time});
  bench.report.record({"backup_next_bytes", "  what it adds", next.bytes});
  bench.report.compare("backup_p99",
                       {"backup_turn_p99_us", "Turn beside the full one, p99", busy.p99()},
                       {"backup_idle_turn_p99_us", "idle", idle.p99()}, at_most(5));
}

}  // namespace ctxvc::bench
