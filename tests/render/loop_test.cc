#include <regex>

#include "engine/database/database.h"
#include "tests/render/checks.h"

namespace ctxvc::testing {

namespace {

using namespace std::chrono_literals;

class ToolLoops : public RenderTest {
 protected:
  // Commits a signed step with its result.
  void step(std::string_view result_text = "seen", std::string_view receipt = "") {
    const std::string id = std::to_string(++steps_);
    const std::string reply = fmt::format(
        R"({{"role":"assistant","content":[{{"type":"thinking","thinking":"Hm","signature":"SIG{0}"}},)"
        R"({{"type":"tool_use","id":"c{0}","name":"look","input":{{}}}}]}})",
        id);
    write({.append = {reply, result("c" + id, result_text)}, .provenance = {.receipt = receipt}});
  }

  std::string sent(size_t budget = 8000) {
    static const std::regex kMark(R"(,"cache_control":\{[^}]*\})");
    return std::regex_replace(whole(prompt(Format::kAnthropic, budget)), kMark, "");
  }

  int steps_ = 0;
};

TEST_F(ToolLoops, OnlyGrowWhileFactsChange) {
  set({.key = "stock", .value = "4", .ttl = 1min});
  set({.key = "town", .value = R"("York")"});
  say("Go");
  std::map<Format, std::string> before;
  const auto expect_growth = [&](std::string_view news) {
    for (const Format format : std::span(kFormats).subspan(1)) {
      const std::string text = whole(prompt(format));
      EXPECT_THAT(text, ::testing::StartsWith(before[format]));
      EXPECT_THAT(text.substr(before[format].size()), HasSubstr(news)) << name_of(format);
      before[format] = format == Format::kAnthropic ? "" : text;
    }
  };
  const auto call = [&](const std::string& id) { append({calling({id}), result(id, "seen")}); };
  expect_growth("York");
  write({.append = {calling({"a"}), result("a", "seen")},
         .set = {{.key = "town", .value = R"("Leeds")"}}});
  expect_growth("Leeds");
  clock_.advance(2min);
  call("b");
  expect_growth("expired");
  write({.append = {calling({"c"}), result("c", "seen")}, .remove = {"town"}});
  restart();
  expect_growth("withdrawn");
  say("Next");
  EXPECT_THAT(whole(prompt(Format::kOpenai)), Not(::testing::ContainsRegex("York|Leeds|changes")));
}

TEST_F(ToolLoops, SignedReasoningStaysUntilTheTurnEnds) {
  set({.key = "k", .value = "1"});
  say("Go");
  step();
  step();
  EXPECT_EQ(occurrences(sent(), "SIG"), 2);
  append({said("assistant", "Done"), said("user", "More")});
  EXPECT_EQ(occurrences(sent(), "SIG"), 0);
}

TEST_F(ToolLoops, TheDaemonKnowsWhichPromptAReplyAnswered) {
  for (const bool is_before_render : {true, false}) {
    say("Go");
    if (is_before_render) set({.key = "k", .value = "1"});
    const std::string first = sent();
    if (!is_before_render) set({.key = "k", .value = "2"});
    step();
    restart();
    EXPECT_THAT(sent(), AllOf(::testing::StartsWith(first), HasSubstr("SIG")));
    EXPECT_EQ(database().why(kContext, "").note, "");
  }
}

TEST_F(ToolLoops, InDoubtTheReasoningIsLeftOutUnlessAReceiptTells) {
  for (const bool has_receipt : {false, true}) {
    say("Go");
    const std::string receipt = prompt(Format::kAnthropic).receipt;
    set({.key = "k", .value = has_receipt ? "1" : "2"});
    restart();
    step("seen", has_receipt ? receipt : "");
    EXPECT_EQ(occurrences(sent(), "SIG"), has_receipt ? 1 : 0);
    EXPECT_EQ(prompt(Format::kAnthropic).warnings.size(), has_receipt ? 0 : 1);
  }
}

TEST_F(ToolLoops, ForgettingMasksAndEditsComeFirst) {
  const std::vector<std::function<void()>> changes = {
      [&] { database().forget({.context = kContext, .key = "secret"}); },
      [&] { set({.key = "secret", .value = R"("swordfish")", .pii = true}); },
      [&] { use_policy("fields: {knowledge: {secret: {pii: true}}}"); }};
  for (const auto& change : changes) {
    set({.key = "secret", .value = R"("swordfish")", .pii = false});
    say("Go");
    ASSERT_THAT(sent(), HasSubstr("swordfish"));
    step();
    change();
    const std::string changed = sent();
    EXPECT_THAT(changed, Not(::testing::ContainsRegex("swordfish|SIG")));
    step();
    EXPECT_THAT(sent(), AllOf(::testing::StartsWith(changed), HasSubstr("SIG")));
  }
}

TEST_F(ToolLoops, ALoopThatOutgrowsItsBudgetStartsAfreshAndSaysSo) {
  say("Go");
  std::string before = sent(600);
  size_t fresh = 0;
  for (int i = 0; i < 60; ++i) {
    step(words(20));
    if (i % 7 == 0) restart();
    const std::string now = sent(600);
    const bool has_grown = now.starts_with(before);
    EXPECT_EQ(now.find("SIG") != std::string::npos, has_grown) << i;
    fresh += has_grown ? 0 : 1;
    before = now;
  }
  EXPECT_THAT(fresh, AllOf(::testing::Gt(2), ::testing::Lt(35)));
  EXPECT_THAT(prompt(Format::kAnthropic, 600).warnings.at(0).message,
              HasSubstr("of the current turn are not sent"));
}

TEST_F(ToolLoops, WhyGivesEachStepsPromptAgain) {
  say("Go");
  std::vector<std::pair<std::string, Strings>> made;
  for (int i = 0; i < 4; ++i) {
    set({.key = "k", .value = std::to_string(i)});
    const Prompt given = prompt(Format::kAnthropic);
    step("seen", given.receipt);
    made.emplace_back(read().commit.hex(), given.messages);
  }
  restart();
  for (const auto& [commit, messages] : made)
    EXPECT_EQ(database().why(kContext, commit).prompt.value().messages, messages);
}

TEST_F(ToolLoops, AnAncestorsErasureAndAnUnlinkReachEarlierSteps) {
  write({.context = "kb",
         .set = {{.key = "a", .value = R"("swordfish")"}, {.key = "b", .value = R"("haddock")"}}});
  committed(database().inherit({.context = kContext, .from = "kb"}));
  say("Go");
  step();
  step();
  ASSERT_THAT(sent(), HasSubstr("swordfish"));
  database().forget({.context = "kb", .key = "a"});
  EXPECT_THAT(sent(), AllOf(HasSubstr("haddock"), Not(::testing::ContainsRegex("swordfish|SIG"))));
  committed(database().inherit({.context = kContext, .from = "kb", .remove = true}));
  EXPECT_THAT(sent(), Not(HasSubstr("haddock")));
}

}  // namespace

}  // namespace ctxvc::testing
