// Prompts: what one costs, and how much of it a provider's cache can reuse.

#include "base/paths.h"
#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/harness/prompts.h"
#include "bench/scenarios.h"
#include "engine/text/tokenizer/tokenizer.h"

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

// The corpus's conversations as one, under a single system message: the first.
Thread one_conversation(const Corpus& corpus, std::string name, size_t length) {
  Thread thread = corpus.thread(std::move(name), length + length / 2);
  bool has_system = false;
  std::erase_if(thread.messages, [&](const std::string& message) {
    return role_in(message) == "system" && std::exchange(has_system, true);
  });
  thread.messages.resize(std::min(length, thread.messages.size()));
  return thread;
}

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

Micros time_render(Client& client, const Thread& thread) {
  const Stopwatch stopwatch;
  auto request = client.store().renderRequest();
  request.setContext(thread.name);
  request.getOptions().getBudget().setValue(kBudget);
  request.getOptions().setFormat(Format::OPENAI);
  const auto reply = client.send(kj::mv(request));
  const Micros elapsed = stopwatch.elapsed();
  const size_t tokens = reply.result().getTokens();
  check(tokens > 0 && tokens <= kBudget, "a prompt is within its budget");
  return elapsed;
}

void measure_reuse(Bench& bench, Client& client, size_t budget) {
  const tokenizer::Tokenizer tokenizer(default_vocabulary_path());
  const std::string name = fmt::format("reuse_{}", budget);
  const Thread thread = one_conversation(bench.corpus, name, bench.scaled(2000));
  set_up(client, thread);
  Reuse ours(tokenizer);
  Reuse plain(tokenizer);
  SlidingWindow window(tokenizer, budget);
  size_t refused = 0;
  for (size_t i = 0; i + 1 < thread.messages.size(); ++i) {
    window.add(thread.messages[i], role_in(thread.messages[i]) == "system");
    auto request = commit_request(client.store(), {&thread, i});
    const bool model_is_next = role_in(thread.messages[i + 1]) == "assistant";
    if (model_is_next) request.getRender().getBudget().setValue(budget);
    if (role_in(thread.messages[i]) == "user") {
      auto fact = request.initSet(1)[0];
      fact.setKey("last_turn");
      fact.setValue(std::to_string(i));
    }
    const auto reply = client.send(kj::mv(request));
    refused += reply.result().hasPromptFailure() ? 1 : 0;
    if (!reply.result().hasPrompt()) continue;
    const auto prompt = reply.result().getPrompt();
    const bool is_full = prompt.getOmitted().getMessages() > 0;
    ours.add(wire::copy(prompt.getText()), is_full);
    plain.add(window.prompt(), is_full);
  }
  bench.report.compare(
      name, {name + "_percent", fmt::format("Prompt reused at {} tokens", budget), ours.percent()},
      {"reuse_goal_percent", "Goal", 80}, at_least(1));
  bench.report.record({name + "_window_percent", "  by a plain sliding window", plain.percent()});
  if (refused > 0) {
    bench.report.note(fmt::format(
        "At {} tokens, {} prompts were refused: their turn alone was longer.", budget, refused));
  }
}

}  // namespace

void render_cached(Bench& bench) {
  Daemon daemon(bench);
  Agent agent(daemon.client());
  // Both end with the same messages, so that their prompts are the same work.
  const Thread shorter = one_conversation(bench.corpus, "short", 1000);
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
  const auto [graded_1k, graded_100k] = time_both(kGradedPolicy);
  bench.report.compare("graded_render",
                       {"long_graded_p50_us", "  of 100,000, graded, p50", graded_100k.p50()},
                       {"graded_p50_us", "At 1,000", graded_1k.p50()}, at_most(1.2));
}

void render_reuse(Bench& bench) {
  Daemon daemon(bench);
  for (const size_t budget : {kBudget, 4 * kBudget}) measure_reuse(bench, daemon.client(), budget);
  bench.report.note(
      "Reuse counts an xml prompt before each of the model's messages, once the history no longer "
      "fits. "
      "Our prompts also hold a fact that changes with each turn; the window's hold none.");
}

}  // namespace ctxvc::bench
