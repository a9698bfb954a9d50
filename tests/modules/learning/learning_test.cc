#include "engine/modules/learning/learning.h"

#include "engine/database/database.h"
#include "engine/repository/erasure/forget.h"
#include "tests/modules/jobs_fixture.h"
#include "tests/support/all_sections.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

constexpr const char* kLearnedKey = "sms_opt_out";
constexpr std::string_view kPolicy = R"(
learn:
  - {set: sms_opt_out, to: true, said: 'no (sms|texts)'}
  - {set: likes, to: navy, times: 2, written: {fact: colour, is: navy}}
)";

class LearningTest : public UpkeepTest {
 protected:
  LearningTest() {
    committed(database().set_policy(kContext, kPolicy, "policy", {}));
    start_afresh();
  }

  void start_afresh() { use_jobs(std::make_unique<learning::LearningJob>()); }
  // Returns whether the key then has a fact.
  bool object(int times) {
    for (int i = 0; i < times; ++i) {
      say("Please,\nNO TEXTS again");
      run_upkeep();
    }
    return facts().contains(kLearnedKey);
  }
  Fact fact(const std::string& key) {
    Transaction transaction = repository().open(kContext);
    const Reading head(engine(), *transaction,
                       resolve(*transaction, kMainBranch, transaction.now()));
    return *head.live_fact(key).value().fact;
  }
};

TEST_F(LearningTest, TheThirdMessageMakesAnInferredFactOfTheThree) {
  write({.append = {R"({"role":"assistant","content":"no sms"})"}});
  say("no sms, no sms, no sms");
  EXPECT_FALSE(object(1));
  start_afresh();
  EXPECT_TRUE(object(1));
  EXPECT_EQ(facts().at(kLearnedKey), "true");
  EXPECT_EQ(fact(kLearnedKey).trust, Trust::kInferred);
  EXPECT_EQ(fact(kLearnedKey).kind, "preference");
  EXPECT_EQ(fact(kLearnedKey).derived_from.size(), 3);
  object(4);
  EXPECT_EQ(std::ranges::count(history(), "learning", &CommitInfo::author), 1);
}

TEST_F(LearningTest, ARemovedMessageOrOneOnABranchDoesNotCount) {
  const MessageId id = say("no sms").message_ids[0];
  branch("side");
  say("no sms", {.branch = "side"});
  object(1);
  write({.remove_messages = {id}});
  EXPECT_FALSE(object(1));
  EXPECT_TRUE(object(1));
}

TEST_F(LearningTest, WritesCountOnceAndPassOnTheirDoubt) {
  set({.key = "colour", .value = R"("navy")", .source = "web:shop"});
  const std::string red =
      set({.key = "colour", .value = R"("red")", .source = "web:shop"}).commit.hex();
  committed(database().revert({.context = kContext, .rev = red}));
  run_upkeep();
  EXPECT_FALSE(facts().contains("likes"));
  set({.key = "colour", .value = R"("navy")"});
  run_upkeep();
  EXPECT_EQ(fact("likes").trust, Trust::kUnverified);
  database().forget({.context = kContext, .key = "colour"});
  EXPECT_FALSE(facts().contains("likes"));
}

TEST_F(LearningTest, ItNeverBeatsAUsersWord) {
  set({.key = kLearnedKey, .value = "false", .source = "user:ann"});
  object(4);
  EXPECT_EQ(facts().at(kLearnedKey), "false");
}

TEST_F(LearningTest, ItComesBackOnlyWithNewObservations) {
  const std::vector<std::function<void()>> ways = {
      [&] { write({.remove = {kLearnedKey}}); },
      [&] { committed(database().deprecate({.context = kContext, .key = kLearnedKey})); },
      [&] { database().forget({.context = kContext, .key = kLearnedKey}); },
      [&] { database().forget({.context = kContext, .key = kLearnedKey, .grace = {}}); }};
  for (const bool restarts : {false, true}) {
    for (const auto& take_away : ways) {
      ASSERT_TRUE(object(6));
      take_away();
      if (restarts) start_afresh();
      EXPECT_FALSE(object(2));
      EXPECT_TRUE(object(1));
    }
  }
}

TEST_F(LearningTest, ALongImportIsReadInSlices) {
  Strings messages(5000, user_message("hello"));
  messages[0] = messages[2500] = messages[4999] = user_message("no sms");
  write({.append = {messages.begin(), messages.end()}});
  run_upkeep();
  EXPECT_EQ(fact(kLearnedKey).derived_from.size(), 3);
}

TEST_F(LearningTest, ARuleThatCannotWorkIsRefused) {
  const auto parse = [](const std::string& rule) {
    return all_sections().parse("learn: [" + rule + "]", "p");
  };
  EXPECT_FAILS(parse("{set: a, to: 1}"), kInvalid, "what to count");
  EXPECT_FAILS(parse("{set: a, to: 1, said: 'x*'}"), kInvalid, "empty message");
  EXPECT_FAILS(parse("{set: a, to: 1, said: x, times: 0}"), kInvalid, "from 1 to 100");
  EXPECT_FAILS(parse("{set: a, to: 1, written: {fact: a, is: 2}}"), kInvalid, "other than");
}

}  // namespace
}  // namespace ctxvc::testing
