#include <gmock/gmock.h>

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/scheduling/sweep.h"
#include "engine/repository/transfer/backup/ledger_updates.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class RetentionTest : public EngineTest {
 protected:
  Retained apply(std::vector<RetentionRule> rules, bool dry_run = false) {
    return retain(repository(), rules, dry_run);
  }
  uint64_t trim(Duration age) { return apply({{.trim_after = age}}).commits_removed; }
  void write_to(std::string_view context) {
    write({.context = context, .set = {{.key = "k", .value = "1"}}});
  }

  // All that a merge would start from, as bytes.
  std::string base_of(const std::string& ours, const std::string& theirs) {
    const Transaction transaction = repository().open(kContext);
    const auto serial = [&](const std::string& rev) {
      return resolve(*transaction, rev, transaction.now()).commit->serial;
    };
    const auto base = merge_base_state(*transaction, serial(ours), serial(theirs));
    return base ? base->encode(Serial{1 << 20}) : "contained";
  }
  std::string state_of(const std::string& rev) {
    const Transaction transaction = repository().open(kContext);
    const CommitPtr commit = resolve(*transaction, rev, transaction.now()).commit;
    return commit->id.hex() + transaction->version(commit->serial)->state.encode(Serial{1 << 20});
  }
};

TEST_F(RetentionTest, AContextsOwnLifetimeOutlastsARule) {
  for (const char* name : {"long", "plain"}) write_to(name);
  database().expire("long", 10h);
  clock_.advance(2h);
  const Retained done = apply({{"", 1h}});
  ASSERT_EQ(done.contexts.size(), 1);
  EXPECT_EQ(done.contexts[0].name, "plain");
}

TEST_F(RetentionTest, WhatADeletedTagHeldIsTrimmedFromAnIdleContext) {
  set({.key = "k", .value = "1"});
  database().refs({RefKind::kTag, kContext, "v1"});
  set({.key = "k", .value = "2"});
  Retention retention(repository(), {{.trim_after = 1h}});
  clock_.advance(2h);
  EXPECT_EQ(retention.apply().commits_removed, 0);
  database().refs({.kind = RefKind::kTag, .context = kContext, .name = "v1", .remove = true});
  clock_.advance(2h);
  EXPECT_EQ(retention.apply().commits_removed, 1);
}

TEST_F(RetentionTest, TheLongestPrefixDecidesWhatIsDropped) {
  for (const char* name : {"t1/old", "t1/keep/old", "t10/old"}) write_to(name);
  clock_.advance(2h);
  write_to("t1/new");
  const std::vector<RetentionRule> rules = {{"t1", 1h}, {"t1/keep"}};

  const Rows before = rows();
  const Retained planned = apply(rules, true);
  EXPECT_EQ(rows(), before);
  ASSERT_EQ(planned.contexts.size(), 1);
  EXPECT_EQ(planned.contexts[0].name, "t1/old");

  EXPECT_EQ(apply(rules).contexts_dropped, 1);
  EXPECT_THAT(context_names(), ElementsAre("t1/keep/old", "t1/new", "t10/old"));
}

TEST_F(RetentionTest, AParentKeepsWhatItsHeirsReadAndLosesTheRest) {
  const auto rule = [&](std::string_view value) {
    return write({.context = "rules", .set = {{.key = "k", .value = value}}}).commit.hex();
  };
  rule(R"("never read")");
  const std::string canary = rule(R"("on trial")");
  rule(R"("read")");
  const Committed linked = committed(
      database().inherit({.context = kContext, .from = "rules", .canary = canary, .shadow = true}));
  rule(R"("passed over")");
  rule(R"("latest")");
  clock_.advance(2h);
  const Retained result = apply({{"rules", 1h, 1h}});
  EXPECT_EQ(result.contexts.at(0).action, Retained::Action::kSpared);
  EXPECT_EQ(result.commits_removed, 2);
  EXPECT_EQ(facts().at("k"), R"("latest")");
  EXPECT_EQ(facts(linked.commit.hex()).at("k"), R"("read")");
  EXPECT_EQ(facts(canary, "rules").at("k"), R"("on trial")");
  for (const char* text : {"never read", "passed over"}) EXPECT_FALSE(any_row_holds(text)) << text;
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(RetentionTest, AParentGoesWithItsLastHeir) {
  write_to("a");
  committed(database().inherit({.context = "b", .from = "a"}));
  committed(database().inherit({.context = "c", .from = "b"}));
  database().drop("a");
  write_to("a");
  clock_.advance(2h);
  EXPECT_EQ(apply({{"", 1h}, {"c"}}).contexts_dropped, 0);
  EXPECT_EQ(apply({{"", 1h}}, true).contexts_dropped, 3);
  EXPECT_EQ(apply({{"", 1h}}).contexts_dropped, 3);
  EXPECT_THAT(rows(keys::start(keys::Table::kChildren).take()), IsEmpty());
}

TEST_F(RetentionTest, AParentGoesOnceItsHeirsHistoryNoLongerReadsIt) {
  write_to("rules");
  committed(database().inherit({.context = kContext, .from = "rules"}));
  committed(database().inherit({.context = kContext, .from = "rules", .remove = true}));
  clock_.advance(2h);
  EXPECT_EQ(apply({{"rules", 1h}}).contexts_dropped, 0);
  EXPECT_EQ(
      apply({{"rules", 1h}, {.prefix = std::string(kContext), .trim_after = 1h}}).contexts_dropped,
      1);
}

TEST_F(RetentionTest, KeepHistorySparesAContextFromTrimmingButNotFromDropping) {
  say("one");
  tag("keep-history");
  say("two");
  say("three");
  clock_.advance(2h);
  EXPECT_EQ(apply({{.trim_after = 1h}}).contexts.at(0).action, Retained::Action::kSpared);
  EXPECT_EQ(read("main~2").commit, read("keep-history").commit);
  EXPECT_EQ(apply({{.drop_idle = 1h}}).contexts_dropped, 1);
}

TEST_F(RetentionTest, TrimmingKeepsTagsAndTheLatestStateAndTheirIds) {
  say("one");
  set({.key = "address", .value = R"("first street")"});
  set({.key = "address", .value = R"("tagged street")"});
  tag("v1");
  set({.key = "address", .value = R"("passing street")"});
  const Committed last_old = set({.key = "address", .value = R"("last street")"});
  clock_.advance(2h);
  const Committed recent = say("two");

  EXPECT_EQ(apply({{.trim_after = 1h}}, true).commits_removed, 3);
  EXPECT_TRUE(any_row_holds("passing street"));
  EXPECT_EQ(trim(1h), 3);
  EXPECT_EQ(trim(1h), 0);
  restart();

  EXPECT_FALSE(any_row_holds("first street"));
  EXPECT_FALSE(any_row_holds("passing street"));
  EXPECT_EQ(read().commit, recent.commit);
  EXPECT_EQ(read("main~1").commit, last_old.commit);
  EXPECT_THAT(contents(), ElementsAre("one", "two"));
  EXPECT_EQ(facts("v1").at("address"), R"("tagged street")");
  EXPECT_EQ(read(recent.commit.hex() + "~3").commit, read("v1").commit);
  EXPECT_EQ(read("main~3").commit, read("v1").commit);
  EXPECT_EQ(history().size(), 3);
  EXPECT_EQ(database().search({.text = "one"}).hits.size(), 1);
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(RetentionTest, NoOtherCommitStandsInForATrimmedOne) {
  say("one");
  tag("v1");
  say("two");
  const Time second = clock_.now();
  set({.key = "k", .value = "1"}, {.author = "ada"});
  clock_.advance(1min);
  const Committed kept = say("three", {.author = "grace"});
  clock_.advance(2h);
  trim(1h);

  for (const std::string& rev : Strings{"main~1", "turn:2", "time:" + format_time(second)}) {
    EXPECT_FAILS(read(rev), kNotFound, "trimmed") << rev;
  }
  EXPECT_FAILS(database().revert({.context = kContext, .rev = "main"}), kInvalid, "trimmed");
  const Blame::Entry entry = database().blame({.context = kContext, .key = "k"}).facts.at(0);
  EXPECT_EQ(entry.commit, kept.commit);
  EXPECT_EQ(entry.author, "");
  EXPECT_EQ(entry.turn, 2);
  EXPECT_THAT(entry.message, HasSubstr("trimmed"));
}

TEST_F(RetentionTest, AWatcherLeapsOverTheGap) {
  say("seen");
  const std::string cursor = database().events_since({.context = kContext}).cursor;
  for (int i = 0; i < 300; ++i) say("missed");
  clock_.advance(2h);
  const Committed recent = say("recent");
  trim(1h);
  const Events events = database().events_since({.context = kContext, .cursor = cursor});
  ASSERT_EQ(events.events.size(), 2);
  EXPECT_EQ(events.events[1].commit->id, recent.commit);
}

TEST_F(RetentionTest, ForgettingStillFollowsAChainWhoseMiddleWasOverwritten) {
  set({.key = "a", .value = "1"});
  set({.key = "b", .value = "2", .derived_from = {"a"}});
  set({.key = "c", .value = "3", .derived_from = {"b"}});
  set({.key = "b", .value = "4"});
  for (int round = 0; round < 2; ++round) {
    say("later");
    clock_.advance(2h);
    EXPECT_GT(trim(1h), 0);
  }
  database().forget({.context = kContext, .key = "a", .grace = {}});
  EXPECT_EQ(facts(), (Rows{{"b", "4"}}));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(RetentionTest, ForgettingAKeySaysThatItsTrimmedValuesAreUnknown) {
  set({.key = "gone", .value = "1"});
  write({.remove = {"gone"}});
  set({.key = "k", .value = "1"});
  const ForgetRequest plan{.context = kContext, .key = "k", .dry_run = true};
  EXPECT_EQ(database().forget(plan).trimmed, 0);
  clock_.advance(2h);
  trim(1h);
  EXPECT_EQ(database().forget(plan).trimmed, 1);
  EXPECT_FAILS(database().forget({.context = kContext, .key = "gone"}), kNotFound, "trimmed");
}

TEST_F(RetentionTest, ReceiptsAndImportPositionsOutliveTheHistory) {
  const std::string first = user_message("imported, then removed");
  const ImportRequest import{.context = kContext, .messages = {first}};
  database().import_messages(import);
  write({.remove_messages = {read().messages.at(0).id}});
  set({.key = "card", .value = "1"});
  database().forget({.context = kContext, .key = "card", .reason = "asked", .grace = {}});
  say("later");
  clock_.advance(2h);
  trim(1h);

  EXPECT_FALSE(any_row_holds("imported, then removed"));
  EXPECT_EQ(database().import_messages(import).present, 1);
  EXPECT_EQ(database().audit(kContext, "", "").erasures.at(0).reason, "asked");
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(RetentionTest, DamageIsNeitherSealedInNorHiddenByASeal) {
  const auto spoil = [&](std::string_view text) {
    for (auto [key, row] : rows()) {
      if (row.find(text) != std::string::npos) put_row(key, row.replace(row.find(text), 1, "X"));
    }
    restart();
  };
  say("early");
  say("late");
  clock_.advance(2h);
  EXPECT_EQ(trim(1h), 1);
  spoil("early");
  EXPECT_THAT(damage(), ElementsAre(HasSubstr("does not match")));

  say("later");
  clock_.advance(2h);
  EXPECT_EQ(apply({{.trim_after = 1h}}).contexts.at(0).action, Retained::Action::kSpared);
  EXPECT_EQ(damage().size(), 1);
}

TEST_F(RetentionTest, RandomHistoriesKeepTheirStatesAndMergeBases) {
  std::mt19937 random(6);
  Strings branches = {"main"};
  Strings tags;
  uint64_t removed = 0;
  say("start");
  for (int step = 1; step <= 1200; ++step) {
    const std::string on = branches[random() % branches.size()];
    const std::string other = branches[random() % branches.size()];
    const std::string key = "k" + std::to_string(random() % 5);
    const std::string number = std::to_string(step);
    const unsigned choice = random() % 40;
    if (choice < 3 && branches.size() < 5) {
      branch(branches.emplace_back("b" + number), on);
    } else if (choice < 5 && on != "main") {
      delete_branch(on);
      std::erase(branches, on);
    } else if (choice == 5) {
      tag(tags.emplace_back("t" + number), on);
    } else if (choice < 12) {
      committed(try_merge(other, on, Strategy::kTheirs));
    } else if (const Snapshot now = read(on); choice < 15 && !now.messages.empty()) {
      write({.options = {.branch = on}, .remove_messages = {now.messages.back().id}});
    } else if (choice < 19) {
      say(number, {.branch = on});
    } else {
      set({.key = key, .value = number, .ttl = choice < 23 ? std::optional(3min) : std::nullopt},
          {.branch = on});
    }
    clock_.advance(random() % 30 == 0 ? -5min : 1min);
    sweep_all();
    if (step % 60 != 0) continue;

    const auto observe = [&] {
      Rows seen;
      for (const std::string& name : tags) seen[name] = state_of(name) + base_of("main", name);
      for (const std::string& name : branches) {
        seen[name] = state_of(name) + ::testing::PrintToString(facts(name)) +
                     ::testing::PrintToString(contents(name));
        for (const std::string& with : branches) seen[name] += base_of(name, with);
      }
      return seen;
    };
    const Rows before = observe();
    const Duration age = std::chrono::minutes(1 + random() % 60);
    const uint64_t planned = apply({{.trim_after = age}}, true).commits_removed;
    EXPECT_EQ(trim(age), planned);
    removed += planned;
    if (step % 180 == 0) database().collect_garbage();
    if (step % 120 == 0) restart();
    ASSERT_EQ(observe(), before) << "step " << step;
    ASSERT_THAT(damage(), IsEmpty()) << "step " << step;
  }
  EXPECT_GT(removed, 500);
}

TEST_F(RetentionTest, UnderSteadyLoadTheRowsLevelOff) {
  Retention retention(repository(), {{"", 48h, 24h}});
  std::vector<size_t> bytes_by_day;
  for (int hour = 0; hour < 24 * 12; ++hour) {
    const std::string number = std::to_string(1000 + hour);
    const std::string visitor = "visitor/" + number;
    write({.context = visitor, .options = {.request_id = number}, .set = {{"k", number}}});
    set({.key = "price", .value = number, .source = "user:a"}, {.request_id = number});
    try_commit({.set = {{.key = "price", .value = "0", .source = "web:b"}}});  // An event.
    clock_.advance(1h);
    retention.apply();
    repository().requests().remove_old(clock_.now());
    if (hour % 24 != 23) continue;
    backup::LedgerUpdater(repository(), {}).step();
    purge_pending(repository());
    size_t& bytes = bytes_by_day.emplace_back();
    for (const auto& [key, row] : rows()) bytes += key.size() + row.size();
  }
  EXPECT_LT(bytes_by_day.back(), bytes_by_day[3] * 1.05);
  EXPECT_EQ(facts().at("price"), "1287");
  EXPECT_THAT(damage(), IsEmpty());
}

}  // namespace
}  // namespace ctxvc::testing
