#include "engine/database/database.h"
#include "engine/repository/erasure/forget.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

constexpr std::string_view kOnReturn = R"({"fact":"intent","is":"return"})";

// `chat` inherits `base`, and after it `patches`.
class Patches : public RulesTest {
 protected:
  Patches() {
    write({.context = "base", .set = {{.key = "window", .value = R"("thirty")"}}});
    write({.context = "patches", .set = {{.key = "owner", .value = "1"}}});
    say("Hello");
    for (const char* from : {"base", "patches"}) committed(database().inherit({kContext, from}));
  }

  void patch(std::string_view when = kOnReturn, std::string_view key = "window") {
    write({.context = "patches",
           .set = {{.key = key, .value = R"("sixty")", .ttl = 1h, .when = when}}});
  }
  Committed intend(std::string_view value) { return set({.key = "intent", .value = value}); }
  std::string window(std::string_view rev = "") { return facts(rev)["window"]; }
  render::Prompt prompt(std::string_view context = kContext) {
    return std::get<render::Prompt>(
        database().render(context, "", {.format = render::Format::kXml}));
  }
  Snapshot since(const Snapshot& held) {
    return database().show({kContext, "", held.commit.hex(), held.epoch});
  }
};

TEST_F(Patches, EveryReadAgreesOnWhereAndWhileOneApplies) {
  const auto expect = [&](const std::string& served, const std::string& other) {
    EXPECT_EQ(window(), '"' + served + '"');
    EXPECT_EQ(fact("window").value->bytes, '"' + served + '"');
    EXPECT_THAT(prompt().text, ::testing::AllOf(HasSubstr(served), Not(HasSubstr(other))));
    EXPECT_EQ(database().search({.text = served, .context = kContext}).total, 1);
    EXPECT_EQ(database().search({.text = other, .context = kContext}).total, 0);
  };
  patch();
  expect("thirty", "sixty");
  const std::string patched = intend(R"("return")").commit.hex();
  restart();
  expect("sixty", "thirty");
  const render::Prompt given = prompt();
  write({.append = {R"({"role":"assistant","content":"Yes"})"}, .provenance = {given.receipt}});

  clock_.advance(1h);
  expect("thirty", "sixty");
  EXPECT_EQ(window(patched), R"("sixty")");
  EXPECT_EQ(database().why(kContext, "").prompt.value().text, given.text);
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Patches, DeltasAndDiffsFollowTheCondition) {
  patch(kOnReturn, "label");
  const std::string start = intend(R"("buy")").commit.hex();
  Snapshot held = read();
  set({.key = "intent", .value = R"("return")", .ttl = 1min});
  EXPECT_EQ(since(held).facts.at(1).key, "label");
  EXPECT_EQ(database().diff({kContext, start, "main"}).added.at(0).key, "label");

  held = read();
  say("And?");
  EXPECT_THAT(since(held).facts, IsEmpty());
  clock_.advance(1min);
  EXPECT_THAT(since(held).removed, ElementsAre("label"));
}

TEST_F(Patches, OneRetiresWithoutATrace) {
  patch(kOnReturn, "label");
  intend(R"("return")");
  const Snapshot held = read();
  clock_.advance(1h);
  EXPECT_THAT(since(held).removed, ElementsAre("label"));
  sweep_all();
  EXPECT_THAT(read().deprecated, IsEmpty());
  EXPECT_THAT(prompt().text, Not(HasSubstr("label")));
  EXPECT_EQ(read("", "patches").deprecated.at(0).first, "label");
}

TEST_F(Patches, ItsHolderListsItButDoesNotRenderIt) {
  patch("{fact: intent, is: return}");
  EXPECT_EQ(database().get("patches", "window", "").when->bytes, kOnReturn);
  EXPECT_THAT(prompt("patches").text, Not(HasSubstr("sixty")));
  patch("{fact: intent, is: refund}");
  EXPECT_EQ(database().diff({"patches", "main~1", "main"}).changed.size(), 1);
}

TEST_F(Patches, ConditionsSeeOnlyPlainFacts) {
  patch("{fact: window, is: thirty}");
  patch("{fact: window, is: sixty}", "label");
  EXPECT_EQ(window(), R"("sixty")");
  EXPECT_FALSE(facts().contains("label"));
}

TEST_F(Patches, RulesSeeOneOnlyInForce) {
  use_policy("fields: {session: {label: {required: true}}}");
  set({.key = "label", .value = "1", .when = kOnReturn});
  EXPECT_EQ(database().validate(kContext, "").report.errors.size(), 1);
  intend(R"("return")");
  EXPECT_THAT(database().validate(kContext, "").report.errors, IsEmpty());
}

TEST_F(Patches, ReadsEscapesAsJsonDoes) {
  patch(R"({"fact":"intent","is":"\ud83d\udce6 \\ud"})");
  intend(R"("📦 \\ud")");
  EXPECT_EQ(window(), R"("sixty")");
}

TEST_F(Patches, ForgettingPartOfAConditionForgetsThePatch) {
  patch("{fact: intent, is_not: quintessence}");
  intend(R"("return")");
  database().forget({.context = "patches", .text = "quintessence"});
  EXPECT_EQ(window(), R"("thirty")");
  EXPECT_FALSE(facts("", "patches").contains("window"));

  patch("{fact: intent, is_not: serendipity}", "label");
  database().forget({.context = "patches", .key = "label", .grace = {}});
  EXPECT_FALSE(any_row_holds("serendipity"));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Patches, TheConditionCountsInMergesAndRetries) {
  branch("side");
  set({.key = "k", .value = "1", .when = kOnReturn}, {.request_id = "r"});
  const FactInput other{.key = "k", .value = "1", .when = "{fact: intent, is: buy}"};
  EXPECT_FAILS(set(other, {.request_id = "r"}), kInvalid, "a different write");
  set(other, {.branch = "side"});
  EXPECT_TRUE(std::holds_alternative<Conflict>(try_merge("side")));
}

TEST_F(Patches, AnotherSourceCannotChangeACriticalOnesCondition) {
  use_policy("fields: {session: {k: {critical: true}}}");
  set({.key = "k", .value = "1", .when = kOnReturn});
  EXPECT_TRUE(std::holds_alternative<Conflict>(offer("k", "1", "user:other")));
  EXPECT_EQ(fact("k").when->bytes, kOnReturn);
}

TEST_F(Patches, RefusesWhatCouldNotWork) {
  EXPECT_FAILS(patch("{fact: intent, iss: return}"), kInvalid, "did you mean 'is'");
  EXPECT_FAILS(patch("intent=return"), kInvalid, "{fact: KEY, is: VALUE}");
  EXPECT_FAILS(patch(std::string(5000, 'a')), kInvalid, "4096 bytes");
  EXPECT_FAILS(patch(kOnReturn, "owner"), kInvalid, "take from every reader");
  use_policy("fields: {session: {k: {type: integer}}}");
  EXPECT_FAILS(set({.key = "k", .value = "0.5", .when = kOnReturn}), kInvalid, "whole number");
}

}  // namespace
}  // namespace ctxvc::testing
