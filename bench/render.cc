// The time that a prompt takes.

#include <deque>
#include <thread>

#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/harness/prompts.h"
#include "bench/scenarios.h"
#include "rpc/wire/field_form.h"

namespace ctxvc::bench {
namespace {

using Format = wire::RenderOptions::Format;

constexpr size_t kBudget = 8000;
constexpr Micros kRenderTarget = 1000;

constexpr const char* kPolicy = R"(
fields:
  session:
    customer_id: {pattern: 'C-\d{6}', required: true}
    currency: {values: [EUR, USD], kind: preference}
    last_turn: {type: integer}
render: {layer_tokens: {session: 384}, field_tokens: 64}
)";

constexpr const char* kGradedPolicy = R"(
anchors: {keep: 0, patterns: {id: '\b[\w#]*\d{3}\w*'}}
render: {window: {}}
)";

void set_up(Client& client, const Thread& thread, const char* rules = kPolicy) {
  auto policy = client.store().setPolicyRequest();
  policy.setContext(thread.name);
  policy.setPolicy(rules);
  client.send(kj::mv(policy)).result();
  auto commit = client.store().commitRequest();
  commit.setContext(thread.name);
  auto facts = commit.initSet(2);
  facts[0].setKey("customer_id");
  facts[0].setValue(R"("C-123456")");
  facts[1].setKey("currency");
  facts[1].setValue(R"("EUR")");
  client.send(kj::mv(commit)).result();
}

Micros time_render(Client& client, const Thread& thread, Format format = Format::OPENAI) {
  const Stopwatch stopwatch;
  auto request = client.store().renderRequest();
  request.setContext(thread.name);
  request.getOptions().getBudget().setValue(kBudget);
  request.getOptions().setFormat(format);
  const auto reply = client.send(kj::mv(request));
  const Micros elapsed = stopwatch.elapsed();
  const size_t tokens = reply.result().getTokens();
  check(tokens > 0 && tokens <= kBudget, "a prompt is within its budget");
  return elapsed;
}

// Commits to a context of its own, with a millisecond's pause between turns, until it is stopped.
void keep_writing(const std::stop_token& stop, const std::string& address, int number) {
  auto io = kj::setupAsyncIo();
  Client client(io, address);
  Agent agent(client);
  Thread thread{fmt::format("writer{}", number)};
  while (!stop.stop_requested()) {
    thread.messages.emplace_back(R"({"role":"user","content":"Hello"})");
    agent.turn({&thread, thread.messages.size() - 1});
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void calls_beside_writers(Bench& bench) {
  Daemon daemon(bench);
  Agent agent(daemon.client());
  const Thread quiet = one_conversation(bench.corpus.conversations(), "quiet", 20);
  agent.import(quiet, quiet.messages.size());
  time_render(daemon.client(), quiet);

  const size_t count = bench.scaled(500);
  const auto measure = [&](const std::string& name) {
    const std::vector<Thread> threads = bench.corpus.sample(name, count);
    std::array<Samples, 2> times;
    for (const Turn& turn : turns_of(threads)) {
      // The pauses keep these calls from falling into step with the syncs.
      std::this_thread::sleep_for(std::chrono::microseconds(700));
      times[0].add(time_render(daemon.client(), quiet));
      std::this_thread::sleep_for(std::chrono::microseconds(700));
      times[1].add(agent.turn(turn));
    }
    return times;
  };
  const auto [idle_render, idle_turn] = measure("idle");
  std::deque<std::jthread> writers;
  for (int i = 0; i < 4; ++i) writers.emplace_back(keep_writing, daemon.address(), i);
  const auto [busy_render, busy_turn] = measure("busy");

  bench.report.compare(
      "render_beside_writers",
      {"busy_render_p50_us", "A cached render beside four writers, p50", busy_render.p50()},
      {"idle_render_p50_us", "alone", idle_render.p50()}, at_most(1.5));
  bench.report.compare("turn_beside_writers",
                       {"busy_turn_p50_us", "A turn beside four writers, p50", busy_turn.p50()},
                       {"idle_turn_p50_us", "alone", idle_turn.p50()}, at_most(1.5));
}

void render_cached(Bench& bench) {
  Daemon daemon(bench);
  Agent agent(daemon.client());
  // Both end with the same messages, so that their prompts are the same work.
  const Thread shorter = one_conversation(bench.corpus.conversations(), "short", 1000);
  Thread longer{"long", shorter.messages};
  while (longer.messages.size() < bench.scaled(100'000)) {
    std::ranges::copy_if(shorter.messages, std::back_inserter(longer.messages),
                         [](const std::string& message) { return role_in(message) != "system"; });
  }
  agent.import(shorter, shorter.messages.size());
  agent.import(longer, longer.messages.size());
  const auto time_both = [&](const char* policy) {
    for (const Thread* thread : {&shorter, &std::as_const(longer)}) {
      set_up(daemon.client(), *thread, policy);
      time_render(daemon.client(), *thread);
    }
    return interleave(
        bench.scaled(1000), 20, [&](size_t) { return time_render(daemon.client(), shorter); },
        [&](size_t) { return time_render(daemon.client(), longer); });
  };
  const auto [at_1k, at_100k] = time_both(kPolicy);
  const Figure figure{"render_p50_us", "Render of 1,000 messages into 8,000 tokens, p50",
                      at_1k.p50()};
  bench.report.compare("render", figure, {"render_goal_us", "Goal", kRenderTarget}, at_most(1));
  bench.report.compare("long_render",
                       {"long_render_p50_us", "  of 100,000 messages, p50", at_100k.p50()},
                       {figure.key, "At 1,000", figure.value}, at_most(1.2));
  for (const auto each : capnp::Schema::from<Format>().getEnumerants()) {
    const std::string name = wire::json_name(each);
    if (name == wire::kUnset || name == "openai") continue;
    Samples times;
    for (size_t i = 0; i < bench.scaled(1000); ++i) {
      times.add(time_render(daemon.client(), shorter, static_cast<Format>(each.getOrdinal())));
    }
    bench.report.compare(
        name, {name + "_p50_us", fmt::format("  of 1,000 as {}, p50", name), times.p50()},
        {"render_goal_us", "Goal", kRenderTarget}, at_most(1));
  }
  const auto [graded_1k, graded_100k] = time_both(kGradedPolicy);
  bench.report.compare("graded_render",
                       {"long_graded_p50_us", "  of 100,000, graded, p50", graded_100k.p50()},
                       {"graded_p50_us", "At 1,000", graded_1k.p50()}, at_most(1.2));
}

}  // namespace ctxvc::bench
