#include <csignal>
#include <filesystem>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

class Branching : public Served {
 protected:
  void SetUp() override {
    Served::SetUp();
    ok({"set", "c", "k", "base", "-m", "base"});
  }

  Words branches() const { return each(ok({"branch", "c"}).json()["branches"], "name"); }
  Result attempt(const std::string& script) const {
    return run({"--json", "try", "c", "--", "sh", "-c", script});
  }
};

TEST_F(Branching, CreatesListsAndDeletesRefs) {
  ok({"branch", "c", "side"});
  ok({"tag", "c", "v1"});
  ok({"set", "c", "k", "later"});
  EXPECT_THAT(run({"branch", "c", "side"}), exits(3));
  EXPECT_THAT(branches(), ElementsAre("main", "side"));
  EXPECT_THAT(each(ok({"tag", "c"}).json()["tags"], "name"), ElementsAre("v1"));
  EXPECT_EQ(value("c", "k", "v1"), "base");
  EXPECT_THAT(run({"branch", "c", "--delete"}), exits(2, "NAME is missing"));
  ok({"branch", "c", "side", "--delete"});
  ok({"tag", "c", "v1", "-d"});
  EXPECT_THAT(branches(), ElementsAre("main"));
  EXPECT_THAT(run({"show", "c", "v1"}), exits(4));
}

TEST_F(Branching, AStrategySettlesAConflictAndTheGraphShowsTheMerge) {
  ok({"branch", "c", "side"});
  ok({"set", "c", "k", "theirs", "-b", "side"});
  ok({"set", "c", "k", "ours"});
  const Result stopped = run({"merge", "c", "side"});
  EXPECT_THAT(stopped, exits(3));
  EXPECT_THAT(stopped.out, HasSubstr("  theirs  \"theirs\"\n"));
  EXPECT_THAT(run({"merge", "c", "side", "--strategy", "their"}), exits(2, "'theirs'?"));
  ok({"merge", "c", "side", "--strategy", "theirs"});
  EXPECT_EQ(value("c", "k"), "theirs");
  EXPECT_THAT(run({"log", "c", "--graph", "--oneline", "--all"}).out,
              ::testing::MatchesRegex(R"(\* .*\(main\).*\|\\.*\|/.\* .* base.)"));
  EXPECT_EQ(ok({"log", "c", "-n", "2"}).json()["commits"].elements().size(), 2);
}

TEST_F(Branching, RevertAndRollbackAddCommits) {
  const std::string bad = ok({"set", "c", "k", "bad"})["commit"];
  ok({"append", "c", "user", "later"});
  ok({"revert", "c", bad.substr(0, 10)});
  EXPECT_EQ(value("c", "k"), "base");
  EXPECT_THAT(contents("c"), ElementsAre("later"));
  EXPECT_EQ(ok({"rollback", "c", bad})["turn"], "1");
  EXPECT_EQ(value("c", "k"), "bad");
  EXPECT_THAT(contents("c"), IsEmpty());
  EXPECT_EQ(ok({"log", "c"}).json()["commits"].elements().size(), 5);
}

TEST_F(Branching, TryMergesOnSuccessAndOnlyItsContextIsOnTheBranch) {
  const Result result = attempt(
      "cd / && ctxvc set c k new && ctxvc get c k && ctxvc get c k main && ctxvc set other k v");
  EXPECT_THAT(result, exits(0, "new\nbase\n"));
  EXPECT_EQ(result["commit"], ok({"show", "c"})["commit"]);
  EXPECT_EQ(value("c", "k"), "new");
  EXPECT_EQ(value("other", "k"), "v");
  EXPECT_THAT(branches(), ElementsAre("main"));
}

TEST_F(Branching, TryDiscardsOnFailure) {
  EXPECT_THAT(attempt("ctxvc set c k new; exit 3"), exits(1, "status 3"));
  EXPECT_THAT(run({"try", "c", "./absent"}), exits(1, "can't run ./absent"));
  EXPECT_THAT(attempt(R"(echo '[{"role":"user","content":"x"}]' | ctxvc import - --context c)"),
              exits(1, "would change main"));
  EXPECT_THAT(attempt("ctxvc drop c"), exits(1, "would change main"));
  EXPECT_EQ(ok({"log", "c"}).json()["commits"].elements().size(), 1);
  EXPECT_THAT(branches(), ElementsAre("main"));
}

TEST_F(Branching, TryKeepsItsBranchOnAConflict) {
  const Result result = attempt("ctxvc set c k inside && ctxvc set c k outside -b main");
  const std::string kept = branches().at(1);
  EXPECT_THAT(result, exits(3, "kept on the branch " + kept));
  EXPECT_THAT(each(result.json()["conflicts"], "theirs"), ElementsAre("inside"));
  EXPECT_EQ(value("c", "k", kept), "inside");
}

TEST_F(Branching, TryNests) {
  EXPECT_THAT(attempt("ctxvc try c -- ctxvc set c k inner && ctxvc get c k && false"),
              exits(1, "inner\n"));
  EXPECT_EQ(value("c", "k"), "base");
}

TEST_F(Branching, TryRunsItsCommandWithDefaultSignalsAndPassesOnATermination) {
  EXPECT_THAT(run({"try", "c", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"}).out,
              HasSubstr("SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"));
  const auto trial = start({"try", "c", "sh", "-c", "touch started; exec sleep 100"});
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(folder / "started"); }));
  trial->signal(SIGTERM);
  EXPECT_THAT(trial->wait(), exits(1, "killed by signal 15"));
  EXPECT_THAT(branches(), ElementsAre("main"));
}

}  // namespace
}  // namespace ctxvc::testing
