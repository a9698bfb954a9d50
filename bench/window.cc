// What a short budget costs an agent: the ids that its next tool call needs, and can't see.

#include <absl/strings/ascii.h>

#include <set>

#include "base/json.h"
#include "base/paths.h"
#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/harness/prompts.h"
#include "bench/scenarios.h"
#include "engine/prompt/render/layout.h"
#include "engine/prompt/render/text.h"
#include "messages/read/message.h"

namespace ctxvc::bench {
namespace {

struct Arm {
  const char* key;
  const char* label;
  const char* policy;
};

// The patterns are what the operator of an airline's and a shop's agent would write.
constexpr auto kArms = std::to_array<Arm>({
    {"graded", "graded, with patterns", R"(
render: {window: {}}
anchors:
  keep: 0
  patterns:
    account: '\b[a-z]+(?:_[a-z]+)*_\d{4,}\b'
    booking: '\b[A-Z0-9]{6}\b'
    order: '#?W\d{7}'
    item: '\b\d{10}\b'
)"},
    {"bare", "graded, without patterns", "render: {window: {}}"},
    {"default", "ctxvc's default", "render: {}"},
});

// The scenario's own idea of an id, which owes nothing to the patterns: an argument of 4 to 64
// bytes that has a digit and no white space.
void add_ids(json::View value, std::set<std::string>& ids) {
  const std::string text = value.text();
  if (text.size() >= 4 && text.size() <= 64 && std::ranges::any_of(text, absl::ascii_isdigit) &&
      std::ranges::none_of(text, absl::ascii_isspace)) {
    ids.insert(text);
  }
  for (const json::View element : value.elements()) add_ids(element, ids);
  for (const json::Member& member : value.members()) add_ids(member.value, ids);
}

bool shows(std::string_view prompt, const std::string& id) {
  const std::string wanted = render::escaped(id);
  for (size_t at = 0; (at = prompt.find(wanted, at)) != std::string_view::npos; ++at) {
    const size_t end = at + wanted.size();
    if ((at == 0 || !absl::ascii_isalnum(prompt[at - 1])) &&
        (end == prompt.size() || !absl::ascii_isalnum(prompt[end]))) {
      return true;
    }
  }
  return false;
}

// A conversation as `xml` has it, so that the sliding window pays for the same tags.
struct Script {
  struct Line {
    std::string role;
    std::string text;
    std::vector<std::string> needs;  // Ids in its calls that only earlier messages gave.
  };

  Script(const Thread& thread, const tokenizer::Tokenizer& tokenizer) {
    std::string system;
    std::string history;
    for (const std::string& message : thread.messages) {
      Line& line = lines.emplace_back(Line{role_in(message)});
      std::set<std::string> ids;
      for (const messages::Part& part : messages::read_parts(json::View(message), false).list) {
        line.text += render::xml_element(part);
        if (part.kind == messages::Part::Kind::kCall && !json::check(part.text)) {
          add_ids(json::View(part.text), ids);
        }
      }
      for (const std::string& id : ids) {
        if (shows(history, id) && !shows(system, id)) line.needs.push_back(id);
      }
      (line.role == "system" ? system : history) += line.text;
    }
    system_tokens = tokenizer.count(system);
    history_tokens = tokenizer.count(history);
  }

  std::vector<Line> lines;
  size_t system_tokens = 0;
  size_t history_tokens = 0;
};

struct Tally {
  Reuse reuse;
  double needed = 0;
  double kept = 0;
  size_t failed = 0;

  // An empty prompt is one that could not be made within the budget.
  void add(const std::string& prompt, const Script::Line& next, bool is_short) {
    needed += static_cast<double>(next.needs.size());
    for (const std::string& id : next.needs) kept += shows(prompt, id) ? 1 : 0;
    failed += prompt.empty() && !next.needs.empty() ? 1 : 0;
    if (!prompt.empty()) reuse.add(prompt, is_short);
  }
  double kept_percent() const { return needed == 0 ? 100 : 100 * kept / needed; }
};

std::string prompt_at(Client& client, const Thread& thread, size_t budget) {
  auto request = client.store().renderRequest();
  request.setContext(thread.name);
  request.getOptions().getBudget().setValue(budget);
  try {
    const auto reply = client.send(kj::mv(request));
    check(reply.result().getTokens() <= budget, "a prompt is within its budget");
    return wire::copy(reply.result().getText());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    return "";
  }
}

// All the arms, at one share of each conversation's size.
class Contest {
 public:
  Contest(const tokenizer::Tokenizer& tokenizer, size_t percent)
      : tokenizer_(tokenizer),
        percent_(percent),
        sliding_{Reuse(tokenizer)},
        arms_(kArms.size(), sliding_) {}

  void play(Client& client, const Thread& original, const Script& script) {
    const size_t budget = script.system_tokens + script.history_tokens * percent_ / 100;
    std::vector<Thread> threads;
    for (const Arm& arm : kArms) {
      threads.push_back(
          {fmt::format("{}/{}/{}", arm.key, percent_, original.name), original.messages});
      auto policy = client.store().setPolicyRequest();
      policy.setContext(threads.back().name);
      policy.setPolicy(arm.policy);
      client.send(kj::mv(policy)).result();
    }
    SlidingWindow window(tokenizer_, budget);
    size_t tokens = 0;
    size_t stored = 0;
    for (size_t i = 0; i < script.lines.size(); ++i) {
      const Script::Line& line = script.lines[i];
      if (line.role == "assistant" && i > 0) {
        sliding_.add(window.is_over_budget() ? "" : window.prompt(), line, tokens > budget);
        for (size_t arm = 0; arm < kArms.size(); ++arm) {
          client.send(import_request(client.store(), threads[arm], stored, i - stored)).result();
          arms_[arm].add(prompt_at(client, threads[arm], budget), line, tokens > budget);
        }
        stored = i;
      }
      window.add(line.text, line.role == "system");
      tokens += tokenizer_.count(line.text);
    }
  }

  void report(Report& report) const {
    const auto figure = [&](std::string_view arm, std::string_view what, std::string label,
                            double value) {
      return Figure{fmt::format("{}_{}_{}_percent", arm, percent_, what), std::move(label), value};
    };
    report.compare(fmt::format("window_{}", percent_),
                   figure("graded", "lost", fmt::format("Ids lost at {}% of the size", percent_),
                          100 - arms_[0].kept_percent()),
                   figure("sliding", "lost", "Sliding window", 100 - sliding_.kept_percent()),
                   at_most(0.5));
    report.compare(fmt::format("bare_window_{}", percent_),
                   figure("bare", "kept", "  kept without patterns", arms_[1].kept_percent()),
                   {"kept_goal_percent", "Goal", 95}, at_least(1));
    const auto record = [&](std::string_view key, std::string_view label, const Tally& tally) {
      report.record(figure(key, "kept", fmt::format("  kept, {}", label), tally.kept_percent()));
      report.record(figure(key, "reuse", "    prompt reused", tally.reuse.percent()));
    };
    for (size_t arm = 0; arm < kArms.size(); ++arm) {
      record(kArms.at(arm).key, kArms.at(arm).label, arms_[arm]);
    }
    record("sliding", "sliding window", sliding_);
    report.note(fmt::format(
        "At {}%, of {} ids. No prompt fitted before {} calls for ctxvc and {} for the sliding "
        "window; their ids count as lost.",
        percent_, sliding_.needed, arms_[0].failed, sliding_.failed));
  }

 private:
  const tokenizer::Tokenizer& tokenizer_;
  size_t percent_;
  Tally sliding_;
  std::vector<Tally> arms_;
};

}  // namespace

void render_window(Bench& bench) {
  Daemon daemon(bench);
  const tokenizer::Tokenizer tokenizer(default_vocabulary_path());
  std::array contests = {Contest(tokenizer, 25), Contest(tokenizer, 50)};
  const std::vector<Thread>& all = bench.corpus.conversations();
  for (const Thread& thread :
       std::span(all).first(std::min(all.size(), bench.scaled(all.size())))) {
    const Script script(thread, tokenizer);
    for (Contest& contest : contests) contest.play(daemon.client(), thread, script);
  }
  for (const Contest& contest : contests) contest.report(bench.report);
  bench.report.note(
      "A budget is the system message plus that share of the rest of the whole conversation. Reuse "
      "counts the prompts whose history doesn't fit.");
}

}  // namespace ctxvc::bench
