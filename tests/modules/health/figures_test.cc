#include "engine/database/database.h"
#include "engine/modules/health/module.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/listing/contexts.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace health;

class Figures : public RulesTest {
 protected:
  // The sum and the count.
  std::pair<double, uint64_t> of(Figure figure, Scope scope = {.context = kContext}) {
    const Mean mean = database().module<HealthModule>().health(scope).means.at(figure);
    return {mean.sum, mean.count};
  }
  void put(const std::string& context, FactInput fact) {
    write({.context = context, .set = {fact}});
  }
};

using ::testing::Pair;

TEST_F(Figures, VerifiedShareCountsOwnLiveFactsAndOutlastsARestart) {
  say("Hello");
  EXPECT_EQ(judge(kVerified, database().module<HealthModule>().health({kContext}).means, {}),
            Verdict::kUnknown);
  set({.key = "a", .value = "1"});
  set({.key = "b", .value = "2", .source = "model:m"});
  set({.key = "c", .value = "3", .ttl = 1min});
  set({.key = "d", .value = "4", .source = "web:w"});
  EXPECT_THAT(of(kVerified), Pair(2, 4));
  clock_.advance(2min);
  database().forget({.context = kContext, .key = "d"});
  restart();
  EXPECT_THAT(of(kVerified), Pair(1, 2));
  EXPECT_THAT(of(kVerified, {}), Pair(1, 2));
}

TEST_F(Figures, RequiredFieldsAndRedValidations) {
  use_policy("fields: {session: {a: {required: true}, b: {required: true}, c: {}}}");
  set({.key = "a", .value = "1"});
  database().validate(kContext, "");
  EXPECT_THAT(of(kRequired), Pair(1, 2));
  set({.key = "b", .value = "1"});
  database().render(kContext, "", {});
  database().validate(kContext, "main~1");
  EXPECT_THAT(of(kRequired), Pair(2, 2));
  EXPECT_THAT(of(kRed), Pair(1, 2));

  const Time start = clock_.now();
  clock_.advance(66min);
  EXPECT_THAT(of(kRed), Pair(0, 0));
  const Health all = database().module<HealthModule>().health({kContext}, start);
  EXPECT_EQ(all.means[kRed].value(), 0.5);
  ASSERT_EQ(all.trend.size(), 2);
  EXPECT_EQ(all.trend[0].time, start);
  EXPECT_EQ(all.trend[0].means[kRed].value(), 0.5);
  EXPECT_EQ(all.trend[1].means[kRequired].value(), 1);
}

TEST_F(Figures, AgeCoversInheritedKnowledgeWithoutTouchingTheCache) {
  put("manual", {.key = "rule", .value = "1", .layer = Layer::kKnowledge});
  clock_.advance(10min);
  set({.key = "own", .value = "1", .layer = Layer::kKnowledge});
  set({.key = "mood", .value = "1"});
  committed(database().inherit({kContext, "manual"}));
  clock_.advance(1min);
  restart();
  EXPECT_THAT(of(kAge, {.prefix = kContext}), Pair(660 + 60, 2));
  EXPECT_EQ(repository().cache_use().misses + repository().cache_use().hits, 0);
}

TEST_F(Figures, ConflictsAreDisputesAndAHeldOneIsUnsettled) {
  use_policy("fields: {session: {price: {critical: true}}}");
  offer("size", "1", "user:a");
  const std::string stale = head();
  offer("size", "2", "web:b");
  offer("price", "1", "api:a");
  offer("price", "2", "api:b");
  offer("size", "3", "user:a", {.expect = stale});
  EXPECT_THAT(of(kConflicts), Pair(2, 5));
  restart();
  EXPECT_THAT(of(kSettled), Pair(1, 2));
  committed(database().resolve({kContext, "price"}, Resolution::kAccept, ""));
  EXPECT_THAT(of(kSettled), Pair(2, 2));
  EXPECT_THAT(of(kConflicts), Pair(0, 1));
}

TEST_F(Figures, DensityIsSampledFromPrompts) {
  write({.context = "dense", .append = {user_message("ORD-2027-0042, $129.50, 2027-03-01")}});
  write({.context = "plain", .append = {user_message("well, it is rather nice out there")}});
  for (const char* context : {"dense", "dense", "plain"})
    database().render(context, "", {.format = render::Format::kOpenai});
  EXPECT_THAT(of(kDensity, {"dense"}), Pair(::testing::Gt(0.15), 1));
  EXPECT_THAT(of(kDensity, {"plain"}), Pair(0, 1));
  EXPECT_EQ(of(kDensity, {}).second, 2);
}

TEST_F(Figures, APrefixIsWholeSegments) {
  for (const char* name : {"t1", "t1-b", "t1/x", "t10"}) put(name, {.key = "k", .value = "1"});
  EXPECT_THAT(of(kVerified, {.prefix = "t1"}), Pair(2, 2));
  EXPECT_THAT(of(kConflicts, {.prefix = "t1"}), Pair(0, 2));
  database().drop("t1/x");
  EXPECT_THAT(of(kConflicts, {.prefix = "t1"}), Pair(0, 1));
  EXPECT_THROW(of(kAge, {"t1/x"}), Error);
  EXPECT_THROW(of(kAge, {"t1", "t1"}), Error);
}

TEST_F(Figures, ALargeStoreIsSampledFairlyAndSaysSo) {
  for (size_t i = 0; i < 2 * kHealthContextsMax; ++i) {
    put("c/" + std::to_string(10'000 + i),
        {.key = "k", .value = "1", .source = i < kHealthContextsMax ? "api:a" : "web:w"});
  }
  const Health health = database().module<HealthModule>().health({});
  EXPECT_TRUE(health.sampled);
  EXPECT_EQ(health.contexts, kHealthContextsMax);
  EXPECT_NEAR(*health.means[kVerified].value(), 0.5, 0.06);
  EXPECT_EQ(health.means[kConflicts].count, 2 * kHealthContextsMax);
}

TEST(Counts, AreBoundedAndSayWhenSomeWereLost) {
  Activity activity;
  activity.configure({.prefixes = {"watched"}});
  const Time now(std::chrono::days(1000));
  for (size_t i = 0; i < Activity::kContextsMax + 5; ++i)
    activity.count({}, "watched/more/" + std::to_string(i), kRed, 1, now);
  const auto exact = activity.history({.prefix = "watched"}, {});
  EXPECT_EQ(exact.points.at(0).means[kRed].count, Activity::kContextsMax + 5);
  EXPECT_LT(exact.lost_until, now);
  const auto bounded = activity.history({.prefix = "watched/more"}, {});
  EXPECT_EQ(bounded.points.at(0).means[kRed].count, Activity::kContextsMax);
  EXPECT_GT(bounded.lost_until, now);
}

}  // namespace
}  // namespace ctxvc::testing
