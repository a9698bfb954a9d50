#include "engine/database/database.h"
#include "tests/modules/rollouts/fixture.h"

namespace ctxvc::testing {
namespace {

class Breaker : public RolloutTest {
 protected:
  // Each is validated every ten seconds.
  void serve(const Strings& names, Duration span) {
    for (Duration passed{}; passed < span; passed += 10s) {
      clock_.advance(10s);
      for (const std::string& name : names) database().validate(name, "");
      keep();
    }
  }
  size_t alerts(std::string_view context) {
    return database().audit(context, "", "").alerts.size();
  }

  static constexpr const char* kMinimal = "breaker: {minimal: Hand over <now>.}";
};

TEST_F(Breaker, WithdrawsARedCanaryAfterFiveMinutes) {
  link("prod", "kb", "v3", "bad", 50);
  const Strings names = chats(16);
  serve(names, 300s);
  EXPECT_EQ(link_of("prod").canary, "bad");
  serve(names, 10s);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3"}));
  const Transaction prod = repository().open("prod");
  EXPECT_EQ(resolve(*prod, "main", prod.now()).commit->origin, Origin::kScheduler);
  EXPECT_THAT(log_, ::testing::ElementsAre(HasSubstr("withdrew a canary in 1 context")));
  EXPECT_EQ(rows("H"), Rows{});
}

TEST_F(Breaker, WithdrawsFromEachConversationThatHoldsTheLink) {
  const Strings names = chats(5);
  for (const std::string& name : names) link(name, "kb", "v3", "bad", 100);
  serve({names.begin(), names.end() - 1}, 310s);
  EXPECT_EQ(days(names[0]), "14");
  EXPECT_EQ(alerts(names[0]), 1);
  serve({names.back()}, 10s);
  EXPECT_EQ(days(names.back()), "14");
}

TEST_F(Breaker, IgnoresOneBadConversationTooFewSamplesAndABurst) {
  link("prod", "kb", "v3", "main", 100);
  const Strings names = chats(4);
  release("", "-1");
  serve(Strings(30, names[0]), 400s);
  clock_.advance(1h);
  for (int i = 0; i < 12; ++i) {
    clock_.advance(50s);
    serve({names[i % 4]}, 10s);
  }
  clock_.advance(1h);
  serve(names, 120s);
  release("", "14");
  serve(names, 400s);
  EXPECT_EQ(link_of("prod").canary, "main");
  EXPECT_EQ(alerts("prod"), 0);
}

TEST_F(Breaker, TripsOnlyAboveThePolicysShare) {
  const std::string policy = "rules: [{name: r, require: {fact: ok, exists: true}}]\n";
  link("prod", "kb", "v3", "v4", 100);
  const Strings names = chats(30);
  for (size_t i = 3; i < names.size(); ++i) write({.context = names[i], .set = {{"ok", "1"}}});
  use_policy(policy + "breaker: {red_percent: 10, for: 1m}");
  serve(names, 120s);
  EXPECT_EQ(alerts("prod"), 0);
  use_policy(policy + "breaker: {red_percent: 9, for: 1m}");
  serve(names, 70s);
  EXPECT_EQ(alerts("prod"), 1);
}

TEST_F(Breaker, PinsAFollowedBranchToItsLastGoodCommit) {
  use_policy(kMinimal);
  link("prod", "kb");
  const Strings names = chats(4);
  serve(names, 60s);
  release("", "-1");
  serve(names, 30s);
  release("", "-2");
  serve(names, 280s);
  EXPECT_EQ(link_of("prod").rev, read("v3", "kb").commit.hex());
  serve(names, 400s);
  EXPECT_EQ(alerts("prod"), 1);
  EXPECT_EQ(link_of(names[0]).rev, "main");
  EXPECT_EQ(damage(), Strings{});
}

TEST_F(Breaker, GoesByHistoryIfItHasSeenNothingGood) {
  use_policy("breaker: {}");
  link("prod", "kb", "v3", "bad", 5);
  const Strings names = chats(4);
  report("prod", Action::kPromote);
  restart();
  serve(names, 310s);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3"}));

  link("prod", "kb");
  clock_.advance(1h);
  release("", "-1");
  restart();
  serve(names, 310s);
  EXPECT_EQ(days("prod"), "14");
}

TEST_F(Breaker, LeavesLinksAloneUnlessThePolicyAsks) {
  link("prod", "kb");
  const Strings names = chats(4);
  serve(names, 60s);
  release("", "-1");
  serve(names, 400s);
  EXPECT_EQ(link_of("prod").rev, "main");
}

TEST_F(Breaker, ServesTheMinimalTemplateUntilValidationsRecover) {
  use_policy(kMinimal);
  link("prod", "kb", "bad");
  const Strings names = chats(4);
  serve(names, 300s);
  EXPECT_FALSE(prompt(names[0]));
  serve(names, 60s);
  EXPECT_EQ(alerts("prod"), 1);
  const render::Prompt minimal = prompt(names[0]).value();
  EXPECT_EQ(minimal.text, "<fallback>Hand over &lt;now&gt;.</fallback>\n<user>Hello</user>\n");
  EXPECT_EQ(minimal.tokens, database().renderer().tokenizer.count(minimal.text));
  EXPECT_EQ(minimal.warnings.at(0).rule, "breaker");
  EXPECT_EQ(minimal.omitted.facts, 1);
  EXPECT_THAT(prompt(names[0], {.format = render::Format::kAnthropic}).value().system,
              HasSubstr("Hand over"));

  const std::string metadata = R"({"receipt":)" + minimal.receipt + "}";
  write({.context = names[0], .options = {.metadata = metadata}, .set = {{"said", "1"}}});
  const Why explained = database().why(names[0], "main");
  EXPECT_EQ(explained.note, "");
  EXPECT_EQ(explained.prompt.value().text, minimal.text);

  link("prod", "kb", "v3");
  EXPECT_THAT(prompt(names[0]).value().text, Not(HasSubstr("fallback")));
  serve(names, 120s);
  link("prod", "kb", "bad");
  EXPECT_FALSE(prompt(names[0]));
}

TEST_F(Breaker, CopiesOfOnePolicyShareACircuitUnderOnePrefix) {
  const std::string policy =
      std::string("rules: [{name: r, require: {fact: ok, exists: true}}]\n") + kMinimal;
  const Strings names = chats(4, "");
  for (const std::string& name : names) use_policy(policy, name);
  use_policy(policy, "other/1");
  serve(names, 310s);
  EXPECT_TRUE(prompt(names[0]));
  EXPECT_EQ(alerts(names[0]), 1);
  EXPECT_FALSE(prompt("other/1"));
}

constexpr const char* kHairTrigger =
    "rules: [{name: r, require: {fact: ok, exists: true}}]\n"
    "breaker: {for: 1s, min_samples: 1, min_contexts: 1}";

TEST_F(Breaker, AnHeirsOwnSettingsMoveNoSharedLink) {
  link("prod", "kb", "v3", "v4", 100);
  const Strings names = chats(1);
  use_policy(kHairTrigger, names[0]);
  const auto insist = [&] {
    for (int i = 0; i < 20; ++i) {
      clock_.advance(200ms);
      database().validate(names[0], "");
      keep();
    }
  };
  insist();
  EXPECT_EQ(link_of("prod").canary, "v4");
  link("prod", "kb", "v4");
  insist();
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v4"}));
}

TEST_F(Breaker, AnHeirsOwnSettingsKeepNoRedCanary) {
  link("prod", "kb", "v3", "bad", 100);
  const Strings names = chats(5);
  use_policy("breaker: {for: 1d, red_percent: 99}", names.back());
  serve(names, 310s);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3"}));
}

TEST_F(Breaker, AConversationsSettingsTakeNoCanaryFromAnother) {
  const Strings names = chats(2);
  for (const std::string& name : names) link(name, "kb", "v3", "v4", 100);
  use_policy(kHairTrigger, names[1]);
  for (int i = 0; i < 20; ++i) {
    clock_.advance(200ms);
    for (const std::string& name : names) database().validate(name, "");
    keep();
  }
  EXPECT_EQ(days(names[0]), "30");
  EXPECT_EQ(days(names[1]), "14");
}

TEST_F(Breaker, ObeysAPolicyThatTheHolderInheritsFromBehindATag) {
  use_policy("breaker: {for: 1m}");
  link("release", "prod");
  database().refs({.kind = RefKind::kTag, .context = "release", .name = "r1"});
  link("site", "release", "r1");
  link("site", "kb", "v3", "bad", 100);
  serve(chats(4, "site"), 70s);
  EXPECT_EQ(days("site"), "14");
}

TEST_F(Breaker, ItsSettingsAreChecked) {
  EXPECT_FAILS(use_policy("breaker: {red_percent: 100}"), kInvalid, "under 100");
  EXPECT_FAILS(use_policy("breaker: {for: 2d}"), kInvalid, "1s to 1d");
  EXPECT_FAILS(use_policy("breaker: {min_samples: 0}"), kInvalid, "at least 1");
  EXPECT_FAILS(use_policy("breaker: {min_contexts: 65}"), kInvalid, "1 to 64");
}

class TenantsBreaker : public Breaker {
 protected:
  void SetUp() override {
    Breaker::SetUp();
    use_policy(
        "rules: [{name: r, when: {fact: broken, exists: true}, require: {fact: ok, exists: "
        "true}}]\nbreaker: {}");
    link("prod", "kb", "v3", "v4", 100);
  }

  Strings tenant(const std::string& prefix) {
    Grant grant{.prefix = prefix};
    repository().access_tokens().create(grant);
    Strings names;
    for (int i = 0; i < 4; ++i) link(names.emplace_back(prefix + "/" + std::to_string(i)), "prod");
    return names;
  }
  void spoil(const Strings& names) {
    for (const std::string& name : names) write({.context = name, .set = {{"broken", "1"}}});
  }
};

TEST_F(TenantsBreaker, OneTenantTakesNoCanaryFromTheOthersButTwoDo) {
  const Strings first = tenant("t1");
  const Strings second = tenant("t10");
  Strings both = first;
  both.insert(both.end(), second.begin(), second.end());
  spoil(first);
  serve(both, 700s);
  serve(first, 700s);  // Nor while the others are idle.
  EXPECT_EQ(link_of("prod").canary, "v4");
  spoil(second);
  serve(both, 320s);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3"}));
}

TEST_F(TenantsBreaker, TheOnlyTenantIsStillGuarded) {
  const Strings only = tenant("t1");
  database().validate("prod", "");
  spoil(only);
  serve(only, 400s);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3"}));
}

TEST_F(TenantsBreaker, AReaderWhoHasNotComeSinceTheStartKeepsItsCanary) {
  const Strings only = tenant("t1");
  link("region", "prod");
  link("idle/0", "region");
  spoil(only);
  serve(only, 700s);
  EXPECT_EQ(link_of("prod").canary, "v4");
}

TEST_F(TenantsBreaker, ATenantThatAloneReadsALinkIsStillGuarded) {
  const Strings first = tenant("t1");
  for (const std::string& name : tenant("t2"))
    database().inherit({.context = name, .from = "prod", .remove = true});
  spoil(first);
  serve(first, 320s);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3"}));
}

}  // namespace
}  // namespace ctxvc::testing
