// What goes in comes out, once, whoever else is writing.
#include <fmt/core.h>

#include <csignal>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

using Storing = Served;

TEST_F(Storing, KeepsNulAndHalfAnEmoji) {
  const std::string message = R"({"role":"user","content":"a\u0000b x\ud83d"})";
  ok({"commit", "c"}, R"({"append":[)" + message + R"(],"set":{"k":{"value":"a\u0000b\ud83d"}}})");
  restart_daemon();
  EXPECT_EQ(ok({"export", "c"})["messages"], "[" + message + "]");
  EXPECT_EQ(ok({"get", "c", "k"}).json()["value"].raw(), R"("a\u0000b\ud83d")");
}

TEST_F(Storing, KeepsDigitsAndKeyOrder) {
  const std::string before = R"([18446744073709551616,9007199254740993,1.10,{"z":1,"a":2}])";
  const std::string after = R"([18446744073709551616,9007199254740992,1.10,{"z":1,"a":2}])";
  ok({"set", "c", "n", before, "--json-value"});
  EXPECT_EQ(value("c", "n"), before);
  ok({"set", "c", "n", after, "--json-value"});
  const Result diff = ok({"diff", "c", "main~1"});
  EXPECT_EQ(diff.json()["changed"]["n"]["before"]["value"].raw(), before);
  EXPECT_EQ(diff.json()["changed"]["n"]["after"]["value"].raw(), after);
}

TEST_F(Storing, RefusesBadInputWithItsPlaceAndChangesNothing) {
  const std::string head = ok({"set", "c", "k", "v"})["commit"];
  EXPECT_THAT(run({"set", "c", "k", "NaN", "--json-value"}), exits(2, "column 1"));
  EXPECT_THAT(run({"set", "c", "k", "[tru,1 2]", "--json-value"}), exits(2, "column 2"));
  EXPECT_THAT(run({"commit", "c"}, "{\n\"set\": {\"k\": {\"value\": NaN}}}"), exits(2, "line 2"));
  EXPECT_THAT(run({"commit", "c"}, R"({"apend": []})"), exits(2, "did you mean 'append'"));
  EXPECT_THAT(run({"commit", "c"}, R"({"append": ["hello"]})"), exits(2, "object"));
  EXPECT_THAT(run({"commit", "c"}, R"({"set": {"k": {"kind": "fact"}}})"), exits(2, "value"));
  EXPECT_THAT(run({"commit", "c"}, ""), exits(2, "standard input"));
  EXPECT_THAT(run({"commit", "c", "absent.json"}), exits(2, "absent.json"));
  EXPECT_THAT(run({"commit", "c", "/dev/zero"}), exits(2, "limit"));
  EXPECT_THAT(run({"set", "c", "k", "caf\xe9"}), exits(2, "VALUE is not UTF-8"));
  EXPECT_THAT(run({"set", "c", "k", "w", "--confidence", "1.5"}), exits(2, "confidence"));
  EXPECT_THAT(run({"set", "c", "k", "w", "--ttl", "soon"}), exits(2, "--ttl"));
  EXPECT_THAT(run({"set", "c", "k", "w", "--expect", ""}), exits(2, "--expect is empty"));
  const auto holding = [](const std::string& json) {
    return R"({"set": {"k": {"value": )" + json + "}}}";
  };
  EXPECT_THAT(run({"commit", "c"}, holding(std::string(9999, '[') + std::string(9999, ']'))),
              exits(2, "512"));
  EXPECT_THAT(run({"commit", "c"}, holding('"' + std::string(17 << 20, 'x') + '"')),
              exits(2, "16 MiB"));
  EXPECT_EQ(ok({"show", "c"})["commit"], head);
}

TEST_F(Storing, OneOfTwoWritersThatExpectTheSameHeadWins) {
  const std::string head = ok({"set", "c", "k", "0"})["commit"];
  const auto first = start({"set", "c", "k", "1", "--expect", head, "--json"});
  const auto second = start({"set", "c", "k", "2", "--expect", head, "--json"});
  Result winner = first->wait();
  Result loser = second->wait();
  if (winner.exit != 0) std::swap(winner, loser);
  EXPECT_THAT(winner, exits(0));
  EXPECT_THAT(loser, exits(3, "conflict"));
  EXPECT_EQ(loser["head"], winner["commit"]);
}

TEST_F(Storing, TwoWritersLoseNothing) {
  EXPECT_THAT(shell(R"(fill() { for i in {1..50}; do ctxvc set c $1$i v || return; done; }
                       fill a & fill b && wait $!)"),
              exits(0));
  EXPECT_EQ(keys_of(ok({"show", "c"}).json()["facts"]).size(), 100);
}

TEST_F(Storing, ARequestIdAppliesOnceAcrossACrash) {
  const std::string first = ok({"append", "c", "user", "ok", "--request-id", "A"})["commit"];
  daemon->signal(SIGKILL);
  daemon->wait();
  start_daemon();
  const Result again = ok({"append", "c", "user", "ok", "--request-id", "A"});
  EXPECT_EQ(again["commit"], first);
  EXPECT_EQ(again["replayed"], "true");
  ok({"append", "c", "user", "ok", "--request-id", "B"});
  EXPECT_THAT(contents("c"), ElementsAre("ok", "ok"));
}

TEST_F(Storing, MessagesKeepTheOrderGiven) {
  Words expected;
  std::string list;
  for (int i = 1; i <= 12; ++i) {
    list += fmt::format(R"({}{{"role":"user","content":"{}"}})", i == 1 ? "" : ",", i);
    expected.push_back(std::to_string(i));
  }
  ok({"commit", "c"}, R"({"append":[)" + list + "]}");
  ok({"append", "c", "user", expected.emplace_back("13")});
  EXPECT_EQ(contents("c"), expected);
}

TEST_F(Storing, BranchesStayApartAcrossARestart) {
  const std::string at_a = ok({"append", "c", "user", "a"})["commit"];
  ok({"append", "c", "user", "b"});
  ok({"branch", "c", "side", at_a});
  ok({"append", "c", "user", "c", "-b", "side"});
  restart_daemon();
  EXPECT_THAT(contents("c"), ElementsAre("a", "b"));
  EXPECT_THAT(contents("c", "side"), ElementsAre("a", "c"));
}

TEST_F(Storing, ARemovalAgainstAnEditConflictsBothWays) {
  ok({"set", "c", "k", "old"});
  ok({"branch", "c", "side"});
  ok({"unset", "c", "k"});
  ok({"set", "c", "k", "new", "-b", "side"});
  const Result into_main = run({"merge", "c", "side", "--json"});
  EXPECT_THAT(into_main, exits(3));
  EXPECT_EQ(into_main["conflicts"], R"([{"key":"k","base":"old","ours":null,"theirs":"new"}])");
  const Result into_side = run({"merge", "c", "main", "-b", "side", "--json"});
  EXPECT_THAT(into_side, exits(3));
  EXPECT_EQ(into_side["conflicts"], R"([{"key":"k","base":"old","ours":"new","theirs":null}])");
}

TEST_F(Storing, OddNamesAreDistinctAndOrdinary) {
  const Words names = {"%", "a/../b", "b", "me@example.com", "t1", "t1/x", "t10", "t_"};
  const auto listed = [&](const std::string& prefix) {
    return each(ok({"ls", prefix}).json()["contexts"], "name");
  };
  for (const std::string& name : names) ok({"set", name, "n-1.md#2", name});
  for (const std::string& name : names) EXPECT_EQ(value(name, "n-1.md#2"), name);
  EXPECT_EQ(listed(""), names);
  EXPECT_THAT(listed("t1"), ElementsAre("t1", "t1/x"));
  EXPECT_THAT(listed("%"), ElementsAre("%"));
  for (const char* name : {"t1", "%", "t_", "a/../b"})
    EXPECT_EQ(ok({"drop", name})["dropped"], name);
  EXPECT_THAT(listed(""), ElementsAre("b", "me@example.com", "t1/x", "t10"));
}

TEST_F(Storing, GcBesideAWriterLosesNothing) {
  EXPECT_THAT(shell(R"(
      while [ ! -e done ]; do ctxvc gc || exit; done &
      (for i in {1..30}; do
         ctxvc append c user $i && ctxvc branch c b && ctxvc set c k v -b b && ctxvc branch c b -d ||
           exit
       done)
      status=$?; touch done; wait $! && exit $status)"),
              exits(0));
  restart_daemon();
  Words expected;
  for (int i = 1; i <= 30; ++i) expected.push_back(std::to_string(i));
  EXPECT_EQ(contents("c"), expected);
  EXPECT_EQ(ok({"verify"})["ok"], "true");
}

TEST_F(Storing, ADroppedContextsHeadCannotBringItBack) {
  const std::string head = ok({"set", "c", "k", "v"})["commit"];
  ok({"drop", "c"});
  EXPECT_THAT(run({"set", "c", "k", "w", "--expect", head}), ::testing::AnyOf(exits(3), exits(4)));
  EXPECT_THAT(run({"show", "c"}), exits(4));
}

TEST_F(Storing, AnAnswerOfSeveralPagesIsOneDocument) {
  ok({"set", "c", "first", "v"});
  Words expected;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    const std::string& text = expected.emplace_back(3 << 20, letter);
    ok({"commit", "c"}, R"({"append":[{"role":"user","content":")" + text + "\"}]}");
  }
  EXPECT_TRUE(contents("c") == expected);
  EXPECT_TRUE(each(ok({"export", "c"}).json()["messages"], "content") == expected);
  const Result diff = ok({"diff", "c", "main~4"});
  EXPECT_TRUE(each(diff.json()["messages"]["added"], "content") == expected);
  EXPECT_FALSE(diff.json()["next"]);
}

TEST_F(Storing, AnAttachmentOfManyChunksComesBackAndIsErasedWhole) {
  ASSERT_THAT(shell("{ echo %PDF-1.7; seq 300000; } >big.pdf"), exits(0));
  ok({"append", "c", "user", "Read this", "--attach", "big.pdf"});
  const std::string id = ok({"attach", "c", "big.pdf"})["id"];
  EXPECT_EQ(run({"attach", "c", "big.pdf"}).out, id + "\n");
  restart_daemon();
  EXPECT_THAT(shell("ctxvc attachment c " + id + " - | cmp - big.pdf"), exits(0));
  ok({"forget", "c", "--attachment", id, "--now"});
  EXPECT_THAT(run({"attachment", "c", id, "-"}), exits(4));
  ok({"gc"});
  ok({"verify"});
}

}  // namespace
}  // namespace ctxvc::testing
