
#include "engine/database/database.h"
#include "engine/modules/health/module.h"
#include "engine/repository/erasure/forget.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

using enum FeedbackKind;

// Every conversation has `agent` and inherits `manual`. Those that inherit `sale` too go wrong.
class Digesting : public RulesTest {
 protected:
  Digesting() {
    write({.context = "manual", .set = {{.key = "hours", .value = "9", .source = "api:manual"}}});
    write({.context = "sale", .set = {{.key = "price", .value = "5", .source = "api:old-flyer"}}});
    for (int i = 0; i < 9; ++i) {
      const std::string name = "shop/" + std::to_string(i);
      write({.context = name, .set = {{.key = "agent", .value = "1"}}});
      committed(database().inherit({name, "manual"}));
      if (i < 3) committed(database().inherit({name, "sale"}));
      reply(name);
      if (i < 3) database().feedback({name, kWrongFact, "", "It told me 555-0100-77"});
    }
  }

  void reply(const std::string& context) {
    write({.context = context, .append = {user_message("How much?")}});
    const auto prompt = std::get<render::Prompt>(database().render(context, "", {}));
    write({.context = context,
           .append = {R"({"role":"assistant","content":"Five."})"},
           .provenance = {prompt.receipt}});
  }
  static Strings names(const std::vector<FeedbackDigest::Group>& groups) {
    Strings all;
    for (const auto& group : groups) all.push_back(group.name + "@" + group.held_by);
    return all;
  }
  FeedbackDigest digest(Time since = {}) {
    return database().module<HealthModule>().digest({.prefix = "shop"}, since);
  }
};

TEST_F(Digesting, WhatSetsFailuresApartComesBeforeWhatIsInEveryPrompt) {
  database().feedback({"shop/5", kWrongTone});
  database().feedback({"shop/6", kSuccess});
  database().feedback({"shop/7", kMissedStep, "main~1"});
  restart();
  const FeedbackDigest found = digest();
  EXPECT_EQ(repository().cache_use().misses, 0);
  EXPECT_EQ(found.reports, 5);
  EXPECT_EQ(found.without_receipt, 1);
  EXPECT_FALSE(found.partial);
  ASSERT_THAT(names(found.facts), ElementsAre("price@sale", "agent@", "hours@manual"));
  EXPECT_EQ(found.facts[0].reports, 3);
  EXPECT_EQ(found.facts[1].reports, 4);
  EXPECT_EQ(found.facts[1].by_kind[raw(kSuccess)], 1);
  EXPECT_THAT(names(found.sources), ElementsAre("api:old-flyer@", "api:app@", "api:manual@"));
}

TEST_F(Digesting, KeepsToItsScopeAndTimeAndHeedsANamedKey) {
  clock_.advance(1h);
  database().feedback({.context = "shop/0", .kind = kWrongFact, .key = "hours"});
  EXPECT_EQ(digest(clock_.now()).reports, 1);
  const FeedbackDigest one = database().module<HealthModule>().digest({"shop/0"});
  EXPECT_EQ(one.replies, 1);
  EXPECT_EQ(one.facts.at(0).name, "hours");
  EXPECT_EQ(one.facts.at(0).named, 1);
  EXPECT_EQ(one.sources.at(0).name, "api:manual");
  EXPECT_EQ(database().module<HealthModule>().digest({.prefix = "sho"}).reports, 0);
}

TEST_F(Digesting, ForgottenTextNeverShows) {
  database().forget({.prefix = "shop", .text = "555-0100-77"});
  database().forget({.context = "sale", .text = "old-flyer"});
  database().forget({.context = "manual", .key = "hours"});
  const FeedbackDigest found = digest();
  ASSERT_THAT(names(found.facts), ElementsAre("price@sale", "agent@"));
  EXPECT_THAT(names(found.sources), ElementsAre(Not(HasSubstr("flyer")), "api:app@"));
  EXPECT_THAT(found.facts[0].examples.at(0).text, HasSubstr("It told me"));
  EXPECT_THAT(found.facts[0].examples.at(0).text, Not(HasSubstr("555")));
}

}  // namespace
}  // namespace ctxvc::testing
