#include <cmath>

#include "engine/database/database.h"
#include "engine/repository/listing/contexts.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;

class Expiry : public EngineTest {
 protected:
  Committed set_for(Duration ttl, std::string_view key = "stock") {
    return set({.key = key, .value = "3", .ttl = ttl});
  }
  void pass_and_sweep(Duration time) {
    clock_.advance(time);
    sweep_all();
  }
};

TEST_F(Expiry, ReadsDecideWithoutTheScheduler) {
  const std::string id = set_for(1s).commit.hex();
  clock_.advance(1s - 1us);
  EXPECT_EQ(facts().size(), 1);
  clock_.advance(1us);
  EXPECT_EQ(facts(), Rows());
  EXPECT_FAILS(database().get(kContext, "stock", ""), kNotFound, "expired");
  const Snapshot delta = database().show({.context = kContext, .since = id});
  EXPECT_EQ(delta.deprecated.at(0), std::pair(std::string("stock"), Standing::kExpired));
  EXPECT_EQ(database().diff({kContext, id, "main"}).removed.size(), 1);
  EXPECT_EQ(facts(id).size(), 1);
  EXPECT_EQ(history().size(), 1);
}

TEST_F(Expiry, AnOffsetNamesTheSameInstant) {
  const Time end = parse_time("2027-03-01T00:00:00Z");
  set({.key = "k", .value = "1", .valid_until = parse_time("2027-03-01T09:00:00+09:00")});
  clock_.advance(end - clock_.now() - 1us);
  EXPECT_EQ(facts().size(), 1);
  clock_.advance(1us);
  EXPECT_EQ(facts(), Rows());
}

TEST_F(Expiry, TenSweepsEqualOne) {
  for (const std::string_view context : {"often", "once"}) {
    write({.context = context,
           .set = {{"fact", "1"},
                   {.key = "known", .value = "1", .layer = Layer::kKnowledge},
                   {.key = "summary", .value = "1", .kind = "summary"}}});
    for (int turn = 1; turn <= 10; ++turn) {
      EXPECT_TRUE(facts("", context).contains("summary"));
      write({.context = context, .next_turn = true});
      if (context == "often" || turn == 10) sweep_all();
    }
    const Snapshot state = read("", context);
    EXPECT_EQ(state.turn, 10);
    ASSERT_EQ(state.facts.size(), 2);
    EXPECT_DOUBLE_EQ(state.facts[0].weight, std::pow(0.92, 10));
    EXPECT_EQ(state.facts[1].weight, 1);
    EXPECT_EQ(state.deprecated.at(0).second, Standing::kFaded);
    const Log commits = database().log({context});
    EXPECT_EQ(commits.commits.size(), 12);
    EXPECT_EQ(commits.commits[0].summary, "summary faded");
  }
}

TEST_F(Expiry, AContextPastItsTtlLeavesNothingAndOneInUseIsWhole) {
  const Rows empty = rows();
  write({.context = "idle", .set = {{.key = "k", .value = "1", .ttl = 5s}}});
  say("0");
  database().expire("idle", 10s);
  database().expire(kContext, 10s);
  for (const char* text : {"1", "2"}) {
    pass_and_sweep(6s);
    say(text);
  }
  EXPECT_FALSE(any_row_holds("idle"));
  EXPECT_EQ(contents(), (Strings{"0", "1", "2"}));
  clock_.advance(10s);
  EXPECT_EQ(context_names(), Strings());
  EXPECT_FAILS(read(), kNotFound, "no context");
  sweep_all();
  EXPECT_EQ(rows(), empty);
}

TEST_F(Expiry, ABranchLivesFromItsLastWrite) {
  say("a");
  branch("try", "", 10s);
  pass_and_sweep(6s);
  say("b", {.branch = "try"});
  pass_and_sweep(6s);
  EXPECT_EQ(contents("try"), (Strings{"a", "b"}));
  clock_.advance(4s);
  EXPECT_FAILS(read("try"), kNotFound, "no revision");
  sweep_all();
  EXPECT_FALSE(any_row_holds("try"));
}

TEST_F(Expiry, AnUpdateKeepsWhatDescribesTheKeyAndNotTheTtl) {
  set({.key = "k",
       .value = "1",
       .layer = Layer::kTask,
       .kind = "preference",
       .ttl = 1s,
       .priority = -2,
       .pii = true});
  set({"k", "2"});
  pass_and_sweep(2s);
  restart();
  const FactPtr fact = database().get(kContext, "k", "").fact;
  EXPECT_TRUE(fact->pii);
  EXPECT_EQ(fact->layer, Layer::kTask);
  EXPECT_EQ(fact->kind, "preference");
  EXPECT_EQ(fact->priority, -2);
  EXPECT_EQ(history().size(), 2);
}

TEST_F(Expiry, HousekeepingDecidesNeitherExpectNorTurn) {
  say("a");
  const CommitId mine = set_for(1s).commit;
  pass_and_sweep(2s);
  ASSERT_TRUE(history().at(0).housekeeping);
  EXPECT_EQ(read().turn, 1);
  EXPECT_EQ(read("turn:1").commit, mine);
  set({"stock", "4"}, {.expect = mine.hex()});
  EXPECT_EQ(facts()["stock"], "4");
}

TEST_F(Expiry, HousekeepingDecidesNoMerge) {
  write({.set = {{.key = "a", .value = "1", .ttl = 1s}, {.key = "b", .value = "1", .ttl = 1s}}});
  branch("side");
  branch("idle");
  set({"a", "2"});
  set({"b", "2"}, {.branch = "side"});
  pass_and_sweep(2s);
  for (const char* name : {"main", "side", "idle"}) ASSERT_TRUE(history(name).at(0).housekeeping);
  EXPECT_TRUE(committed(try_merge("idle")).unchanged);
  committed(try_merge("side"));
  EXPECT_EQ(facts(), (Rows{{"a", "2"}, {"b", "2"}}));
}

TEST_F(Expiry, TheSchedulerCatchesUpAfterDowntime) {
  constexpr int kContexts = 300;  // More than one sweep takes.
  for (int i = 0; i < kContexts; ++i) {
    write({.context = std::to_string(i),
           .set = {{.key = "a", .value = "1", .ttl = 1s}, {.key = "b", .value = "1", .ttl = 1h}}});
  }
  restart();
  pass_and_sweep(48h);
  for (int i = 0; i < kContexts; ++i) {
    const Log commits = database().log({std::to_string(i)});
    ASSERT_EQ(commits.commits.size(), 2);
    ASSERT_EQ(commits.commits[0].summary, "a expired; b expired");
  }
  EXPECT_EQ(rows("D"), Rows());
}

}  // namespace
}  // namespace ctxvc::testing
