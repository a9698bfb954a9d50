// What an agent pays for input under Anthropic's rules for caching.

#include <unordered_set>

#include "base/json_fields.h"
#include "base/paths.h"
#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/harness/prompts.h"
#include "bench/scenarios.h"

namespace ctxvc::bench {
namespace {

// A cache entry is written at each mark. It is found again from a mark at most 20 blocks later.
class Bill {
 public:
  explicit Bill(const tokenizer::Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  void add(wire::Prompt::Reader prompt) {
    constexpr size_t kLookBack = 20;
    constexpr double kCachedTokensMin = 1024;
    const std::vector<Prefix> prefixes = prefixes_of(prompt);
    double read = 0;
    double cached = 0;
    std::vector<size_t> written;
    for (size_t i = 0; i < prefixes.size(); ++i) {
      if (!prefixes[i].is_marked || prefixes[i].tokens < kCachedTokensMin) continue;
      for (size_t back = 0; back < kLookBack && back <= i; ++back) {
        const Prefix& earlier = prefixes[i - back];
        if (entries_.contains(earlier.hash)) read = std::max(read, earlier.tokens);
      }
      cached = prefixes[i].tokens;
      written.push_back(prefixes[i].hash);
    }
    check(written.size() <= 4, "a prompt has at most four marks");
    entries_.insert(written.begin(), written.end());
    paid_ += 0.1 * read + 1.25 * (cached - read) + (prefixes.back().tokens - cached);
    uncached_ += prefixes.back().tokens;
  }

  void empty_cache() { entries_.clear(); }
  double percent() const { return 100 * paid_ / uncached_; }

 private:
  // A prompt up to the end of one of its blocks.
  struct Prefix {
    size_t hash = 0;
    double tokens = 0;
    bool is_marked = false;
  };

  // The model is given a block's texts, not its JSON.
  double tokens_in(json::View block) const {
    size_t tokens = 0;
    for (const json::View each : {block, block["text"], block["content"], block["name"]}) {
      tokens += tokenizer_.count(each.text());
    }
    return static_cast<double>(tokens + tokenizer_.count(block["input"].raw()));
  }

  std::vector<Prefix> prefixes_of(wire::Prompt::Reader prompt) const {
    std::vector<Prefix> prefixes = {{}};
    const auto add = [&](json::View content) {
      for (const json::View block :
           content.is_array() ? content.elements() : std::vector{content}) {
        json::Fields fields(block);
        const bool is_marked = bool(fields.take("cache_control"));
        const std::string text = block.is_string() ? block.text() : fields.rest();
        const Prefix before = prefixes.back();
        prefixes.push_back({std::hash<std::string>()(fmt::format("{} {}", before.hash, text)),
                            before.tokens + tokens_in(block), is_marked});
      }
    };
    add(json::View(wire::view(prompt.getSystem())));
    for (const auto message : prompt.getMessages()) add(json::View(wire::view(message))["content"]);
    return prefixes;
  }

  const tokenizer::Tokenizer& tokenizer_;
  std::unordered_set<size_t> entries_;
  double paid_ = 0;
  double uncached_ = 0;
};

// Bills a prompt before each of the model's messages. The fact changes with every third turn.
void play(Client& client, const Thread& thread, size_t budget, Bill& bill, bool has_fact = true) {
  size_t turns = 0;
  for (size_t i = 0; i + 1 < thread.messages.size(); ++i) {
    auto request = commit_request(client.store(), {&thread, i});
    if (has_fact && role_in(thread.messages[i]) == "user" && turns++ % 3 == 0) {
      auto fact = request.initSet(1)[0];
      fact.setKey("step");
      fact.setValue(std::to_string(turns));
    }
    if (role_in(thread.messages[i + 1]) == "assistant") {
      request.getRender().getBudget().setValue(budget);
      request.getRender().setFormat(wire::RenderOptions::Format::ANTHROPIC);
    }
    const auto reply = client.send(kj::mv(request));
    check(!reply.result().hasPromptFailure(), "each prompt can be made");
    if (reply.result().hasPrompt()) bill.add(reply.result().getPrompt());
  }
}

}  // namespace

void render_bill(Bench& bench) {
  Daemon daemon(bench);
  const tokenizer::Tokenizer tokenizer(default_vocabulary_path());
  std::vector<Thread> threads = bench.corpus.conversations();
  const auto is_airlines = [](const Thread& it) { return it.name.starts_with("tau-airline"); };
  if (std::ranges::any_of(threads, is_airlines)) std::erase_if(threads, std::not_fn(is_airlines));
  threads.resize(std::min(threads.size(), bench.scaled(100)));

  Bill apart(tokenizer);
  Bill plain(tokenizer);
  for (const Thread& thread : threads) {
    play(daemon.client(), thread, 200'000, apart);
    play(daemon.client(), {"plain/" + thread.name, thread.messages}, 200'000, plain,
         /*has_fact=*/false);
    apart.empty_cache();
    plain.empty_cache();
  }
  bench.report.compare("bill", {"bill_percent", "The bill, when all fits", apart.percent()},
                       {"bill_goal_percent", "Goal", 25}, at_most(1));
  bench.report.record({"plain_bill_percent", "  with no fact", plain.percent()});
  Bill joined(tokenizer);
  play(daemon.client(), one_conversation(threads, "long", bench.scaled(1200)), 8000, joined);
  bench.report.compare(
      "long_bill", {"long_bill_percent", "  for one long thread in 8,000 tokens", joined.percent()},
      {"long_bill_goal_percent", "Goal", 35}, at_most(1));
  bench.report.note(
      "A share of the bill with no cache, where a read costs 0.1 and a write 1.25. Each "
      "conversation starts with an empty cache, and no entry expires.");
}

}  // namespace ctxvc::bench
