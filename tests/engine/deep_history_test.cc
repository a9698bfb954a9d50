// Many refs, merges and contexts. The work is counted in rows read, not timed.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/database/database.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/scheduling/sweep.h"
#include "engine/repository/transfer/backup/contexts.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;

struct Work {
  size_t rows = 0;
  size_t scans = 0;
  size_t ranges_erased = 0;
};

class CountingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  std::optional<std::string> get(std::string_view key) override {
    ++work.rows;
    return ForwardingStore::get(key);
  }
  void scan(const storage::Range& range, const Visitor& visit) override {
    ++work.scans;
    ForwardingStore::scan(range, [&](std::string_view key, std::string_view row) {
      ++work.rows;
      return visit(key, row);
    });
  }
  bool write(const storage::Batch& batch) override {
    using Write = storage::Batch::Write;
    work.ranges_erased += std::ranges::count(batch.writes, Write::kEraseRange, &Write::kind);
    return ForwardingStore::write(batch);
  }

  Work work;
};

// The fixture's engine builds a history. A second one, which starts cold, goes on from there.
class DeepHistory : public EngineTest {
 protected:
  Database& counted() {
    if (!second_) second_.emplace(counting_, clock_, random_, Database::Options());
    return *second_;
  }
  void cool_down() { second_.reset(); }

  template <typename Do>
  Work work_of(Do act) {
    counting_.work = {};
    act();
    return counting_.work;
  }

  std::string turn_on(const std::string& name, std::vector<FactInput> set = {}) {
    const std::string message = user_message("More");
    const CommitRequest request{.context = kContext,
                                .options = {.branch = name},
                                .append = {message},
                                .set = std::move(set)};
    return committed(counted().commit(request)).commit.hex();
  }

  // Each agent takes a turn, counts it under its own key, and merges the others' turns.
  void cross(size_t agents, size_t round) {
    const std::string count = std::to_string(round);
    Strings heads;
    for (size_t i = 0; i < agents; ++i) {
      heads.push_back(turn_on(name(i), {{.key = name(i), .value = count}}));
    }
    for (size_t i = 0; i < agents; ++i) {
      for (const std::string& head : heads) {
        committed(counted().merge({kContext, head, {.branch = name(i)}}));
      }
    }
  }

  static std::string name(size_t number) { return fmt::format("b{}", number); }

  CountingStore counting_{store()};

 private:
  SeededRandom random_{2};
  std::optional<Database> second_;
};

TEST_F(DeepHistory, MainAndSearchDoNotReadEveryRef) {
  for (int i = 0; i < 10; ++i) say("Hello");
  for (size_t i = 0; i < 2000; ++i) tag(name(i));
  EXPECT_LT(work_of([&] { turn_on("main"); }).rows, 100);
  const auto search = [&] { EXPECT_EQ(counted().search({"hello", kContext}).hits.size(), 10); };
  EXPECT_LT(work_of(search).rows, 1000);
  EXPECT_EQ(counted().show({.context = kContext, .rev = name(1999)}).messages.size(), 10);
}

TEST_F(DeepHistory, ALargeMergeReadsItsValuesTogether) {
  constexpr size_t kEach = 3000;
  say("Hello");
  branch("side");
  Strings keys;
  for (size_t i = 0; i < kEach; ++i) keys.push_back(name(i));
  const std::string message = user_message("More");
  CommitRequest large{.context = kContext, .append = std::vector<std::string_view>(kEach, message)};
  for (const std::string& key : keys) large.set.push_back({.key = key, .value = "1"});
  write(large);
  const auto merge_main = [&] {
    committed(counted().merge({kContext, "main", {.branch = "side"}}));
  };
  EXPECT_LT(work_of(merge_main).rows, 100);
  EXPECT_EQ(counted().show({.context = kContext, .rev = "side"}).facts.size(), kEach);
}

TEST_F(DeepHistory, ASearchFindsWhatATrimHasMovedBehindItsIndex) {
  say("first");
  say("second");
  clock_.advance(2h);
  say("third");
  ASSERT_EQ(counted().search({.text = "first"}).hits.size(), 1);
  const std::vector<RetentionRule> rules = {{.trim_after = 1h}};
  ASSERT_GT(retain(repository(), rules, /*dry_run=*/false).commits_removed, 0);
  EXPECT_EQ(counted().search({.text = "first"}).hits.size(), 1);
}

TEST_F(DeepHistory, RefsThatAreReadLateAgreeWithEarlierChanges) {
  say("Hello");
  for (size_t i = 0; i < 100; ++i) branch(name(i));
  const auto change = [&](RefRequest request) {
    return std::get<RefList>(counted().refs(request));
  };
  change({.kind = RefKind::kBranch, .context = kContext, .name = name(0), .remove = true});
  turn_on(name(1));
  EXPECT_TRUE(
      std::holds_alternative<Conflict>(counted().refs({RefKind::kTag, kContext, name(99)})));
  EXPECT_EQ(change({RefKind::kBranch, kContext}).refs.size(), 100);
  const auto labels = [&] { return counted().log({.context = kContext, .all = true}).commits; };
  EXPECT_EQ(labels().at(0).branches, Strings{name(1)});
  turn_on(name(2));
  change({.kind = RefKind::kBranch, .context = kContext, .name = name(3), .remove = true});
  EXPECT_EQ(labels().at(0).branches, Strings{name(2)});
  EXPECT_EQ(labels().at(2).branches.size(), 97);
}

TEST_F(DeepHistory, ALogOfAllRefsHasAShortCursorAndMissesNoBranchThatMoves) {
  std::set<CommitId> made = {say("Hello").commit};
  for (size_t i = 0; i < 2500; ++i) {
    branch(name(i));
    made.insert(say("Perhaps", {.branch = name(i)}).commit);
  }
  std::multiset<CommitId> listed;
  std::string page;
  size_t moved = 0;
  do {
    const Log some = database().log({.context = kContext, .all = true, .page = page});
    for (const CommitInfo& info : some.commits) listed.insert(info.id);
    page = some.next;
    EXPECT_LT(page.size(), 200);
    for (const size_t i : {moved++, size_t{2499}}) say("Later", {.branch = name(i)});
  } while (!page.empty());
  EXPECT_TRUE(std::ranges::equal(listed, made));
}

TEST_F(DeepHistory, TurnsOnManyBranchesReplayNothing) {
  constexpr size_t kBranches = 100;
  constexpr size_t kLength = 1000;
  for (size_t i = 0; i < kLength; ++i) say("Hello");
  for (size_t i = 0; i < kBranches; ++i) branch(name(i));
  const auto round = [&] {
    for (size_t i = 0; i < kBranches; ++i) turn_on(name(i));
  };
  for (int i = 0; i < 5; ++i) round();
  EXPECT_LE(work_of(round).rows, 2 * kBranches);
  cool_down();
  EXPECT_LT(work_of(round).rows, kLength + 50 * kBranches);
}

TEST_F(DeepHistory, BranchesThatFallDueTogetherShareOneReplay) {
  constexpr size_t kBranches = 1000;
  set({.key = "offer", .value = "1", .ttl = 1h});
  for (size_t i = 0; i < kBranches; ++i) {
    say("Hello");
    branch(name(i * 7 % kBranches));
  }
  clock_.advance(2h);
  size_t sweeps = 0;
  const Work work = work_of([&] {
    while (sweeps < 100 && counted().sweep().contexts > 0) ++sweeps;
  });
  EXPECT_LT(work.rows, 20 * kBranches);
  EXPECT_EQ(sweeps, 2);
  const std::vector<CommitInfo> newest =
      counted().log({.context = kContext, .limit = kBranches, .all = true}).commits;
  EXPECT_EQ(std::ranges::count(newest, true, &CommitInfo::housekeeping), kBranches);
}

TEST_F(DeepHistory, CrosswiseMergesCostTheSameHoweverLongTheyHaveGoneOn) {
  constexpr size_t kAgents = 3;
  say("Hello");
  for (size_t i = 0; i < kAgents; ++i) branch(name(i));
  std::vector<size_t> rows;
  for (size_t round = 0; round < 300; ++round) {
    rows.push_back(work_of([&] { cross(kAgents, round); }).rows);
  }
  EXPECT_LE(*std::max_element(rows.begin() + 200, rows.end()),
            2 * *std::max_element(rows.begin(), rows.begin() + 30));
  cool_down();
  EXPECT_LT(work_of([&] { cross(kAgents, 300); }).rows, 1000 * 300);
  const Snapshot last = counted().show({.context = kContext, .rev = name(0)});
  EXPECT_EQ(last.messages.size(), 1 + 301 * kAgents);
  ASSERT_EQ(last.facts.size(), kAgents);
  for (const FactView& fact : last.facts) EXPECT_EQ(fact.value->bytes, "300");
}

TEST_F(DeepHistory, ADisagreementOutlastsAnyNumberOfCrosswiseMerges) {
  say("Hello");
  for (size_t i = 0; i < 2; ++i) {
    branch(name(i));
    set({.key = "city", .value = std::to_string(i)}, {.branch = name(i)});
  }
  for (int round = 0; round < 2100; ++round) {
    Strings heads;
    for (const std::string& each : {name(0), name(1)}) {
      const CommitRequest idle{.context = kContext, .options = {.branch = each}, .next_turn = true};
      heads.push_back(committed(counted().commit(idle)).commit.hex());
    }
    for (size_t i = 0; i < 2; ++i) {
      committed(counted().merge({kContext, heads[1 - i], {.branch = name(i)}, Strategy::kOurs}));
    }
  }
  for (int pass = 0; pass < 2; ++pass, cool_down()) {
    const auto outcome = counted().merge({kContext, name(1), {.branch = name(0)}});
    ASSERT_TRUE(std::holds_alternative<Conflict>(outcome));
    EXPECT_EQ(std::get<Conflict>(outcome).entries.size(), 1);
  }
}

TEST_F(DeepHistory, ABranchNamedLikeACommitDoesNotTakeOverALink) {
  const std::string pinned = set({.key = "rule", .value = "1"}).commit.hex();
  committed(database().inherit({"heir", kContext, pinned}));
  set({.key = "rule", .value = "2"});
  branch(pinned);
  EXPECT_EQ(facts("", "heir"), (Rows{{"rule", "1"}}));
}

TEST_F(DeepHistory, ABackupSurveysSmallContextsInOneScanAndSkipsThroughLargeOnes) {
  for (size_t i = 0; i < 200; ++i) write({.context = name(i), .append = {user_message("Hi")}});
  for (int i = 0; i < 2000; ++i) say("Hello");
  const Work work = work_of([&] { EXPECT_EQ(backup::survey(counting_).size(), 201); });
  EXPECT_LE(work.scans, 4);
  EXPECT_LT(work.rows, 1200);
}

TEST_F(DeepHistory, OnlyALargeContextIsDroppedAsARange) {
  write({.context = "small", .append = {user_message("Hi")}});
  for (int i = 0; i < 200; ++i) say("Hello");
  EXPECT_EQ(work_of([&] { counted().drop("small"); }).ranges_erased, 0);
  EXPECT_EQ(work_of([&] { counted().drop(kContext); }).ranges_erased, 1);
  EXPECT_EQ(rows(keys::start(keys::Table::kContexts).take()), Rows());
}

}  // namespace
}  // namespace ctxvc::testing
