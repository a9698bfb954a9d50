#include "tests/e2e/daemons.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "tests/support/postgres.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {
namespace {

using ::testing::SizeIs;

TEST_F(Daemons, EachSeesWhatAnotherHasWritten) {
  on(0).ok({"append", "c", "user", "apples"});
  EXPECT_THAT(contents(1, "c"), ElementsAre("apples"));
  EXPECT_THAT(on(1).ok({"search", "pears"}).out, Not(HasSubstr("pears")));
  EXPECT_THAT(each(on(1).ok({"ls"}).json()["contexts"], "name"), ElementsAre("c"));

  on(0).ok({"append", "c", "user", "pears"});
  on(2).ok({"append", "d", "user", "plums"});
  EXPECT_THAT(contents(1, "c"), ElementsAre("apples", "pears"));
  EXPECT_THAT(on(1).ok({"search", "pears"}).out, HasSubstr("pears"));
  EXPECT_THAT(each(on(1).ok({"ls"}).json()["contexts"], "name"), ElementsAre("c", "d"));

  on(0).ok({"branch", "c", "side"});
  on(1).ok({"show", "c", "side"});
  on(0).ok({"branch", "c", "side", "-d"});
  EXPECT_THAT(on(1).run({"show", "c", "side"}), exits(4));

  on(0).ok({"drop", "c"});
  EXPECT_THAT(on(1).run({"show", "c"}), exits(4));
  on(2).ok({"append", "c", "user", "anew"});
  EXPECT_THAT(contents(1, "c"), ElementsAre("anew"));
  EXPECT_FALSE(std::filesystem::exists(folder / "share"));
}

TEST_F(Daemons, NoneKeepsACommitThatAFailoverHasUndone) {
  expects_no_warning = false;
  Postgres server;
  url = server.new_database();
  start_all("");
  // After the failover, each gets no, one or two commits before daemon 1 looks again.
  const Words contexts = {"none", "one", "two"};
  for (const std::string& context : contexts) on(0).ok({"append", context, "user", "kept"});
  Postgres::query(url, "CREATE TABLE standby AS TABLE ctxvc.context_data");
  for (const std::string& context : contexts) {
    on(2).ok({"append", context, "user", "undone"});
    ASSERT_THAT(contents(1, context), ElementsAre("kept", "undone"));
  }
  ASSERT_EQ(count_in(1, {"search", "undone"}, "undone"), 3);
  Postgres::query(url, "DELETE FROM ctxvc.context_data");
  Postgres::query(url, "INSERT INTO ctxvc.context_data TABLE standby");
  server.kill_primary();
  server.restart_primary();
  for (size_t i = 0; i < daemons.size(); ++i) {
    ASSERT_TRUE(eventually([&] { return on(i).run({"token", "list"}).exit == 0; }));
  }

  on(0).ok({"append", "one", "user", "new"});
  on(0).ok({"append", "two", "user", "new"});
  on(0).ok({"append", "two", "user", "newer"});
  EXPECT_EQ(count_in(1, {"search", "undone"}, "undone"), 0);
  EXPECT_THAT(contents(1, "none"), ElementsAre("kept"));
  EXPECT_THAT(contents(1, "one"), ElementsAre("kept", "new"));
  EXPECT_THAT(contents(1, "two"), ElementsAre("kept", "new", "newer"));
  for (const std::string& context : contexts) on(2).ok({"append", context, "user", "last"});
  on(0).ok({"verify"});
  daemons = {};
}

TEST_F(Daemons, AUrlInTheWrongPlaceIsNotRepeated) {
  const std::string secret = "postgresql://me:hunter2@127.0.0.1/db";
  folder.write("data.yaml", "data: " + secret);
  folder.write("file.yaml", "postgres: {url_file: '" + secret + "'}");
  folder.write("braces.yaml", "postgres: {" + secret + "}");
  for (const std::string& command :
       {"ctxvcd " + secret, "ctxvcd --postgress=" + secret, "ctxvcd --data " + secret,
        "ctxvcd --config=" + secret, "ctxvcd --migrate-to postgres " + secret,
        std::string("ctxvcd --postgres user=me password=hunter2"),
        std::string("ctxvcd --config data.yaml"), std::string("ctxvcd --config file.yaml"),
        std::string("ctxvcd --config braces.yaml"), "ctxvc ls --address " + secret}) {
    const Result result = shell(command);
    EXPECT_THAT(result, exits(2)) << command;
    EXPECT_THAT(result.err, HasSubstr("URL")) << command;
    EXPECT_THAT(result.err, Not(HasSubstr("hunter2"))) << command;
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "postgresql:"));
}

TEST_F(Daemons, NoneServesWhatAnotherHasForgotten) {
  expects_no_warning = false;  // Searching for what is hidden raises an alert.
  on(0).ok({"set", "parent", "email", "old@example.com"});
  on(1).ok({"inherit", "child", "parent"});
  on(1).ok({"get", "child", "email"});
  on(0).ok({"set", "parent", "email", "ada@example.com"});
  const std::vector<Words> reads = {
      {"show", "parent"}, {"show", "child"}, {"render", "child"}, {"search", "example"}};
  const auto expect_shown = [&](bool shown) {
    for (const Words& read : reads) {
      EXPECT_EQ(on(1).ok(read).out.find("ada@") != std::string::npos, shown) << read[0];
    }
  };
  expect_shown(true);
  on(0).ok({"forget", "parent", "email"});
  expect_shown(false);
  on(2).ok({"restore", "parent", "email"});
  expect_shown(true);
  on(0).ok({"forget", "parent", "email", "--now"});
  expect_shown(false);
}

TEST_F(Daemons, AWriteThatCountsOnAStaleCacheIsStillRight) {
  const std::string old = on(0).ok({"append", "c", "user", "1"})["commit"];
  settle_on(0, "c");
  const std::string head = on(1).ok({"append", "c", "user", "2"})["commit"];
  on(0).ok({"append", "c", "user", "3", "--expect", head});

  settle_on(0, "c");
  const std::string stale = on(0).ok({"show", "c"})["commit"];
  on(1).ok({"append", "c", "user", "4"});
  EXPECT_THAT(on(0).run({"append", "c", "user", "lost", "--expect", stale}), exits(3));

  settle_on(0, "c");
  on(1).ok({"branch", "c", "side", old});
  on(0).ok({"append", "c", "user", "aside", "-b", "side"});
  EXPECT_THAT(contents(2, "c"), ElementsAre("1", "2", "3", "4"));
}

TEST_F(Daemons, ARequestIdAppliesOnceAndOutlivesADrop) {
  const Words write = {"append", "c", "user", "once", "--request-id", "r"};
  const std::string commit = on(0).ok(write)["commit"];
  settle_on(1, "c");
  EXPECT_EQ(on(1).ok(write)["commit"], commit);
  EXPECT_THAT(contents(2, "c"), ElementsAre("once"));
  on(2).ok({"drop", "c"});
  EXPECT_THAT(on(1).run(write), exits(2, "already used"));
  EXPECT_THAT(on(0).run({"show", "c"}), exits(4));
}

TEST_F(Daemons, RacingWritersAllSucceedAndNothingIsDoubled) {
  const Result result = script(R"(for d in 0 1 2; do for writer in a b; do
      (for i in $(seq 15); do
        on $d append c user $d$writer$i && on $d append c user both$i --request-id r$i &&
          on $d append new$i user $d$writer || echo failed >&2
      done >/dev/null) & done; done; wait)");
  EXPECT_EQ(result.err, "");
  Words all = contents(0, "c");
  std::ranges::sort(all);
  EXPECT_THAT(all, SizeIs(7 * 15));
  EXPECT_EQ(std::ranges::adjacent_find(all), all.end());
  for (int i = 1; i <= 15; ++i) EXPECT_THAT(contents(1, fmt::format("new{}", i)), SizeIs(6));
  EXPECT_EQ(on(2).ok({"verify"})["contexts"], "16");
}

TEST_F(Daemons, OneOfThoseThatExpectTheSameHeadWins) {
  const Result result = script(R"(head=none; for round in $(seq 8); do
      for d in 0 1 2; do on $d append c user $round --expect $head >/dev/null 2>&1 & done; wait
      head=$(on 0 log c -n 1 --json | grep -oE '[0-9a-f]{64}' | head -1); done)");
  EXPECT_EQ(result.err, "");
  EXPECT_THAT(contents(1, "c"), ElementsAre("1", "2", "3", "4", "5", "6", "7", "8"));
}

TEST_F(Daemons, ReadsBesideErasingCollectingAndTrimmingMeetNoDamage) {
  on(0).ok({"append", "c", "user", "first"});
  const Result result = script(R"(
      (for i in $(seq 6); do
        on 0 branch c b$i && on 0 append c user lost -b b$i && on 0 branch c b$i -d &&
          on 0 append c user "secret$i here" && on 0 forget c --text secret$i --now &&
          on 0 append brief user $i && on 0 drop brief && on 0 gc || echo failed >&2
      done; touch over) >/dev/null &
      (until [ -e over ]; do
        on 1 gc && on 1 retain c --trim-after 1s || echo failed >&2
      done) >/dev/null &
      until [ -e over ]; do
        on 2 show c && on 2 log c && on 2 search first && on 2 verify || echo failed >&2
      done >/dev/null; wait)");
  EXPECT_EQ(result.err, "");
  EXPECT_THAT(contents(2, "c"), AllOf(SizeIs(7), Not(Contains(HasSubstr("secret")))));
  on(1).ok({"verify"});
}

TEST_F(Daemons, ARevokedTokenIsRefusedEverywhere) {
  const Result made = on(0).ok({"token", "create"});
  const std::string call =
      fmt::format("post 1 ls {{}} -H 'Authorization: Bearer {}'", made["token"]);
  EXPECT_EQ(script(call).out, "200\n");
  on(2).ok({"token", "revoke", each(on(2).ok({"token", "list"}).json()["tokens"], "id").at(0)});
  EXPECT_EQ(script(call).out, "401\n");
}

TEST_F(Daemons, WatchSeesCommitsMadeElsewhere) {
  const std::string first = on(0).ok({"append", "c", "user", "1"})["commit"];
  const auto watch = on(1).start({"watch", "c", "--since", first, "-n", "3", "--json"});
  for (const size_t writer : {0, 2}) {
    const std::string commit = on(writer).ok({"append", "c", "user", "more"})["commit"];
    ASSERT_TRUE(eventually([&] { return watch->out().find(commit) != std::string::npos; }));
  }
  on(0).ok({"drop", "c"});
  EXPECT_THAT(watch->wait().out, HasSubstr("dropped"));
}

TEST_F(Daemons, TheyAnswerWhileTheDatabaseIsAwayAndWatchThenMissesNothing) {
  expects_no_warning = false;
  Postgres server;
  url = server.new_database();
  start_all("");
  const std::string first = on(0).ok({"append", "c", "user", "1"})["commit"];
  const auto watch = on(1).start({"watch", "c", "--since", first, "-n", "1", "--json"});
  ASSERT_TRUE(eventually([&] { return watch->err().find("watching") != std::string::npos; }));
  const auto readiness = [&] {
    return script("curl -s --unix-socket socket1 localhost/readyz")["status"];
  };

  server.kill_primary();
  EXPECT_TRUE(eventually([&] { return readiness() == "unavailable"; }));
  on(1).ok({"ping"});
  EXPECT_EQ(script(R"(post 1 show '{"context":"c"}')").out, "503\n");
  EXPECT_EQ(script("post 1 ls {} -H 'Authorization: Bearer any'").out, "503\n");

  server.restart_primary();
  const Words write = {"append", "c", "user", "2", "--request-id", "r"};
  ASSERT_TRUE(eventually([&] { return on(0).run(write).exit == 0; }));
  EXPECT_THAT(watch->wait().out, HasSubstr(on(0).ok(write)["commit"]));
  EXPECT_TRUE(eventually([&] { return readiness() == "ready"; }));
}

TEST_F(Daemons, WritersThatNeverPauseAllGetTheirTurns) {
  const Result result = script(R"(for d in 0 1 2; do for writer in a b c; do
      curl -s -o /dev/null -w '%{http_code}\n' --unix-socket socket$d 'localhost/v1/commit?[1-60]' \
           -d '{"context":"c","read":true,"append":[{"role":"user","content":"hi"}]}' &
      done; done | sort -u)");
  EXPECT_EQ(result.out, "200\n");
  EXPECT_THAT(contents(0, "c"), SizeIs(9 * 60));
  on(1).ok({"verify"});
}

TEST_F(Daemons, AClaimThatADeadDaemonLeftIsTakenOver) {
  on(0).ok({"append", "c", "user", "1"});
  Postgres::query(url,
                  "INSERT INTO ctxvc.index_data SELECT DISTINCT context, 'W' || context, 'x'::bytea"
                  " FROM ctxvc.context_data");
  on(1).ok({"append", "c", "user", "2"});
  EXPECT_EQ(Postgres::query(url, "SELECT count(*) FROM ctxvc.index_data WHERE key >= 'W'"), "0");
}

TEST_F(Daemons, ScheduledWorkIsDoneOnceThoughItsDaemonHasDied) {
  on(0).ok({"set", "c", "email", "ada@example.com"});
  on(0).ok({"forget", "c", "email", "--after", "2s"});
  on(0).ok({"set", "c", "stock", "7", "--ttl", "1s"});
  daemons[0].reset();
  ASSERT_TRUE(eventually([&] { return count_in(1, {"audit", "c"}, R"("status":"erased")") > 0; }));
  ASSERT_TRUE(eventually([&] { return count_in(2, {"log", "c"}, "Deprecate expired") > 0; }));
  EXPECT_EQ(count_in(1, {"log", "c"}, "Deprecate expired"), 1);
  on(2).ok({"verify"});
}

TEST_F(Daemons, RepairAndRestoreRefuse) {
  EXPECT_THAT(shell("ctxvcd --repair --config daemon.yaml"), exits(2, "PostgreSQL"));
  EXPECT_THAT(shell("ctxvcd --restore saved --config daemon.yaml"), exits(2, "PostgreSQL"));
}

TEST_F(Daemons, TheUrlComesFromAFileAndIsNeverLeftBlank) {
  folder.write("url", url + "\r\n");
  folder.write("file.yaml", "postgres: {url_file: url}");
  on(0).ok({"append", "c", "user", "1"});
  const Process fourth({program("ctxvcd"), "--config", "file.yaml", "--socket", socket(3)},
                       variables, folder.path());
  EXPECT_TRUE(eventually([&] { return on(3).run({"show", "c"}).exit == 0; })) << fourth.err();
  EXPECT_THAT(shell(R"(ctxvcd --postgres "$UNSET")").err, HasSubstr("'--postgres' needs a value"));
  for (const char* blank : {"postgres:", "postgres: ''", "postgres: {url_env: UNSET}"}) {
    folder.write("blank.yaml", blank);
    EXPECT_THAT(shell("timeout 60 ctxvcd --config blank.yaml"), exits(2, "postgres")) << blank;
  }
}

TEST_F(Daemons, RecallSeesTheWritesEmbeddingsAndErasuresOfAnother) {
  StandIn model([](const StandIn::Request& request) {
    return embeddings_for(request, [](const std::string& text) {
      const bool is_about_pets = text.find("beagle") != text.npos || text.find("pet") != text.npos;
      return is_about_pets ? std::vector{1, 0} : std::vector{0, 1};
    });
  });
  start_all("embeddings: {name: tiny, query_timeout: 1m, url: '" + model.url() + "'}");
  const auto recalled = [&](size_t i, const std::string& question) {
    return each(on(i).ok({"recall", question, "--prefix", "u"}).json()["hits"], "text");
  };
  EXPECT_THAT(recalled(1, "Otto"), IsEmpty());
  on(0).ok({"append", "u/1", "user", "Otto is a beagle"});
  EXPECT_THAT(recalled(1, "Otto"), ElementsAre("Otto is a beagle"));
  EXPECT_TRUE(eventually([&] { return recalled(1, "Which pet?") == Words{"Otto is a beagle"}; }));
  on(2).ok({"forget", "u/1", "--text", "beagle"});
  EXPECT_THAT(recalled(1, "Which pet?"), IsEmpty());
  EXPECT_THAT(recalled(1, "Otto"), ElementsAre("Otto is a [forgotten]"));
}

}  // namespace
}  // namespace ctxvc::testing
