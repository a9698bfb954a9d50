#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;

class BlameTest : public EngineTest {
 protected:
  Blame::Entry blamed(std::string_view key, std::string_view rev = "") {
    return database().blame({kContext, key, rev}).facts.at(0);
  }
};

TEST_F(BlameTest, NamesTheWriterThroughMergesAndRollbacks) {
  const Committed first = set({.key = "k", .value = "1"});
  branch("side");
  say("hello", {.branch = "side"});
  const Committed aside = set({.key = "k", .value = "2", .source = "api:crm"},
                              {.branch = "side", .message = "sync", .author = "job"});
  const Committed other = set({.key = "other", .value = "0"});
  committed(try_merge("side"));

  const Blame::Entry entry = blamed("k");
  EXPECT_EQ(entry.commit, aside.commit);
  EXPECT_EQ(entry.turn, 1);
  EXPECT_EQ(entry.fact.source, "api:crm");
  EXPECT_EQ(entry.author, "job");
  EXPECT_EQ(entry.message, "sync");
  EXPECT_FALSE(entry.offered_in);
  EXPECT_EQ(blamed("other").commit, other.commit);
  EXPECT_EQ(blamed("k", "main~1").commit, first.commit);
  database().rollback({kContext, first.commit.hex()});
  EXPECT_EQ(blamed("k").commit, first.commit);
}

TEST_F(BlameTest, ACollectedWriterGivesWayToTheOldestCommitThatBroughtItIn) {
  say("start");
  branch("side");
  set({.key = "k", .value = "1"}, {.branch = "side"});
  const Committed brought = committed(database().rollback({kContext, "side"}));
  database().deprecate({kContext, "k"});
  database().restore({kContext, "k"}, {});
  delete_branch("side");
  ASSERT_EQ(database().collect_garbage().commits_removed, 1);
  EXPECT_EQ(blamed("k").commit, brought.commit);
  EXPECT_FALSE(blamed("k").offered_in);
}

TEST_F(BlameTest, AClaimNamesWhoAcceptedItAndWhereItWasOffered) {
  database().set_policy(kContext, "fields: {session: {k: {type: integer, critical: true}}}", "",
                        {});
  set({.key = "k", .value = "1"});
  try_commit({.set = {{.key = "k", .value = "2", .source = "model:m"}}});
  const CommitId offered = read().commit;
  const Committed accepted =
      committed(database().resolve({kContext, "k", {.author = "desk"}}, Resolution::kAccept, ""));
  const Blame::Entry entry = blamed("k");
  EXPECT_EQ(entry.commit, accepted.commit);
  EXPECT_EQ(entry.offered_in, offered);
  EXPECT_EQ(entry.author, "desk");
  EXPECT_EQ(entry.fact.source, "model:m");
}

TEST_F(BlameTest, AnInheritedFactNamesItsOwnContextsCommit) {
  const Committed there = write({.context = "kb",
                                 .options = {.message = "for one customer", .author = "ada"},
                                 .set = {{.key = "a", .value = "1"}}});
  const Committed here = set({.key = "b", .value = "2"});  // At the same address as the other.
  database().inherit({kContext, "kb"});
  const Blame all = database().blame({kContext});
  ASSERT_EQ(all.facts.size(), 2);
  EXPECT_EQ(all.facts[0].commit, there.commit);
  EXPECT_EQ(all.facts[0].fact.inherited_from, "kb");
  EXPECT_EQ(all.facts[0].author + all.facts[0].message, "");
  EXPECT_EQ(database().blame({"kb"}).facts.at(0).author, "ada");
  EXPECT_EQ(all.facts[1].commit, here.commit);
}

TEST_F(BlameTest, PagesGiveEachLiveFactOnce) {
  Strings keys;
  for (int i = 0; i < 5000; ++i) keys.push_back(fmt::format("k{:04}", i));
  CommitRequest request;
  for (const std::string& key : keys) request.set.push_back({.key = key, .value = "1"});
  write(request);
  set({.key = "brief", .value = "1", .ttl = 1s});
  set({.key = "secret", .value = "1"});
  database().forget({.context = kContext, .key = "secret"});
  clock_.advance(2s);

  const Blame first = database().blame({kContext});
  const Blame second = database().blame({.context = kContext, .page = first.next});
  Strings found;
  for (const Blame* page : {&first, &second}) {
    for (const Blame::Entry& entry : page->facts) found.push_back(entry.fact.key);
  }
  EXPECT_EQ(found, keys);
  EXPECT_EQ(second.next, "");
  EXPECT_FAILS(blamed("brief"), kNotFound, "expired");
  EXPECT_FAILS(blamed("secret"), kNotFound, "forgotten");
}

class LogFilterTest : public EngineTest {
 protected:
  Strings messages(LogRequest request) {
    Strings found;
    request.context = kContext;
    for (std::string page;; request.page = page) {
      const Log some = database().log(request);
      for (const CommitInfo& commit : some.commits) found.push_back(commit.message);
      if ((page = some.next).empty()) return found;
    }
  }
};

TEST_F(LogFilterTest, ACommitMustMeetEveryFilterAndOnlyThoseCount) {
  const Time start = clock_.now();
  set({.key = "k", .value = "1"}, {.message = "set", .author = "ann"});
  clock_.advance(1s);
  set({.key = "k2", .value = "1"}, {.message = "other", .author = "ann"});
  clock_.advance(-1h);
  say("hi", {.message = "early", .author = "anna"});
  clock_.advance(1h + 1s);
  write({.options = {.message = "unset", .author = "bo"}, .remove = {"k"}});

  EXPECT_EQ(messages({.key = "k"}), (Strings{"unset", "set"}));
  EXPECT_EQ(messages({.author = "ann"}), (Strings{"other", "set"}));
  EXPECT_EQ(messages({.limit = 1, .author = "ann"}), Strings{"other"});
  EXPECT_EQ(messages({.key = "k", .author = "ann"}), Strings{"set"});
  EXPECT_EQ(messages({.since = start, .until = start + 1s}), (Strings{"other", "set"}));
  EXPECT_EQ(messages({.until = start - 1s}), Strings{"early"});
  EXPECT_FAILS(messages({.since = start, .until = start - 1s}), kInvalid, "swap");
}

TEST_F(LogFilterTest, GoesOnPastAPageWithNoMatch) {
  set({.key = "k", .value = "1"}, {.message = "set"});
  for (int i = 0; i < 10'001; ++i) say("x");
  EXPECT_TRUE(database().log({.context = kContext, .key = "k"}).commits.empty());
  EXPECT_EQ(messages({.key = "k"}), Strings{"set"});
}

}  // namespace
}  // namespace ctxvc::testing
