// What a turn pays for jobs, patches and a canary.

#include <thread>

#include "bench/harness/daemon.h"
#include "bench/scenarios.h"
#include "tests/modules/completions.h"

namespace ctxvc::bench {
namespace {

using testing::StandIn;

constexpr size_t kPatches = 4;
constexpr size_t kChats = 20;
// Long enough for the jobs, which start half a second after a write, to run beside their turns.
constexpr auto kBlockTime = std::chrono::milliseconds(1500);
constexpr size_t kUpkeepBlockTurns = 300;

constexpr std::string_view kNothingFound =
    R"({"names":[],"request":null,"intent":null,"confidence":0.9})";
constexpr std::string_view kRules = "fields: {task: {status: {values: [shipped, lost]}}}\n";
constexpr std::string_view kUpkeep = R"(
anchors: {patterns: {order: '#W\d{7}'}}
render: {window: {}}
compaction: {}
learn: [{set: is_polite, to: true, said: thank}]
sources: {orders: {with: {order: order_id}, fill: {status: /status}, every: 1s}}
breaker: {minimal: Hand over to a person.}
)";

void set(Client& client, const std::string& context, const std::string& key,
         const std::string& value, const std::string& when = "") {
  auto request = client.store().commitRequest();
  request.setContext(wire::text(context));
  auto fact = request.initSet(1)[0];
  fact.setKey(wire::text(key));
  fact.setValue(wire::text(value));
  if (!when.empty()) fact.setWhen(wire::text(when));
  client.send(kj::mv(request)).result();
}

void inherit(Client& client, const std::string& context, const std::string& from,
             const std::string& rev = "", const std::string& canary = "") {
  auto request = client.store().inheritRequest();
  request.setContext(wire::text(context));
  request.setFrom(wire::text(from));
  request.setRev(wire::text(rev));
  request.setCanary(wire::text(canary));
  request.setPercent(canary.empty() ? 0 : 50);
  client.send(kj::mv(request)).result();
}

std::string chat_of(size_t turn) { return fmt::format("chats/{}", turn % kChats); }

// Conversations inherit `desk`, which has the policy and inherits `knowledge`.
void set_up(Client& client, bool has_upkeep) {
  for (const char* version : {"v1", "v2"}) {
    set(client, "knowledge", "edition", json::quote(version));
    auto tag = client.store().tagRequest();
    tag.setContext("knowledge");
    tag.setName(version);
    client.send(kj::mv(tag)).result();
  }
  auto policy = client.store().setPolicyRequest();
  policy.setContext("desk");
  policy.setPolicy(wire::text(std::string(kRules).append(has_upkeep ? kUpkeep : "")));
  client.send(kj::mv(policy)).result();
  inherit(client, "desk", "knowledge", "v1", has_upkeep ? "v2" : "");
  for (size_t i = 0; i < kPatches; ++i) {
    set(client, "desk", fmt::format("notice{}", i), R"("Returns are free.")",
        has_upkeep ? R"({"fact":"order_id","exists":true})" : "");
  }
  for (size_t i = 0; i < kChats; ++i) {
    inherit(client, chat_of(i), "desk");
    set(client, chat_of(i), "order_id", fmt::format(R"("A-{}")", i));
  }
}

Micros turn(Client& client, const std::string& context, const std::string& message, bool renders) {
  const Stopwatch watch;
  auto request = client.store().commitRequest();
  request.setContext(wire::text(context));
  request.initAppend(1).set(0, wire::text(message));
  if (renders) request.initRender();
  const auto reply = client.send(kj::mv(request));
  const Micros time = watch.elapsed();
  check(reply.result().getMessageIds().size() == 1 && reply.result().hasPrompt() == renders,
        "a turn goes through whole");
  return time;
}

// The model has two jobs, and only extraction asks for JSON.
StandIn::Reply answer(const StandIn::Request& request) {
  if (request.target.starts_with("/orders/")) return {R"({"status":"shipped"})"};
  const bool wants_json = request.body.find("response_format") != std::string::npos;
  return testing::completion(wants_json ? kNothingFound : "The user wants a refund.");
}

}  // namespace

void turn_with_upkeep(Bench& bench) {
  StandIn server(answer);
  Daemon on(
      bench,
      fmt::format(
          "model: {{url: '{}', name: stand-in}}\nsources: {{orders: {{prefix: '', url: '{}'}}}}",
          server.url("/chat"), server.url("/orders/{order}")),
      "on");
  Daemon off(bench, "{}", "off");
  set_up(on.client(), true);
  set_up(off.client(), false);

  const size_t turns = std::max(bench.scaled(6000), 2 * kUpkeepBlockTurns);
  const Thread thread = bench.corpus.thread("thread", turns / kChats);
  // Each conversation gets the same thread, and takes a prompt with every other message.
  std::array<Samples, 2> plain;
  std::array<Samples, 2> rendering;
  const auto trial = [&](Daemon& daemon, size_t side) {
    return [&, side](size_t i) {
      std::this_thread::sleep_for(kBlockTime / kUpkeepBlockTurns);
      const bool renders = (i / kChats + i) % 2 == 1;
      const Micros time = turn(daemon.client(), chat_of(i), thread.messages[i / kChats], renders);
      (renders ? rendering : plain)[side].add(time);
      return time;
    };
  };
  interleave(turns, kUpkeepBlockTurns, trial(on, 0), trial(off, 1));

  for (const char* key : {"status", "anchor/read", "conversation_summary"}) {
    auto request = on.client().store().getRequest();
    request.setContext(wire::text(chat_of(0)));
    request.setKey(key);
    on.client().send(kj::mv(request)).result();  // Throws unless the job has written it.
  }
  bench.report.compare("upkeep", {"upkeep_turn_p50_us", "Turn, all upkeep on, p50", plain[0].p50()},
                       {"no_upkeep_turn_p50_us", "off", plain[1].p50()}, at_most(1.1));
  bench.report.compare("upkeep_render",
                       {"upkeep_render_p50_us", "  with its prompt", rendering[0].p50()},
                       {"no_upkeep_render_p50_us", "off", rendering[1].p50()}, at_most(1.1));
}

}  // namespace ctxvc::bench
