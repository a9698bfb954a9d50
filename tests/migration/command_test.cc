// `ctxvcd --migrate-to`, between RocksDB and a real PostgreSQL.

#include <csignal>

#include "tests/e2e/harness.h"
#include "tests/support/postgres.h"

namespace ctxvc::testing {
namespace {

class MigrateCommand : public Sandbox {
 protected:
  MigrateCommand() { variables["CTXVC_ADDRESS"] = "unix:socket"; }

  std::unique_ptr<Process> ctxvcd(Words flags) const {
    flags.insert(flags.begin(), program("ctxvcd"));
    return std::make_unique<Process>(flags, variables, folder.path());
  }
  std::unique_ptr<Process> start_move(const std::string& to, const std::string& data) const {
    return ctxvcd({"--migrate-to", to, "--data", data, "--postgres", url});
  }
  Result move(const std::string& to, const std::string& data) const {
    return start_move(to, data)->wait();
  }
  void kill_a_move(const std::string& to, const std::string& data) const {
    const auto moving = start_move(to, data);
    ASSERT_TRUE(eventually([&] { return !moving->err().empty(); }));
    moving->signal(SIGKILL);
    ASSERT_THAT(moving->wait(), exits(128 + SIGKILL, "Rows copied so far"));
  }

  void serve(const std::string& flag, const std::string& store) {
    daemon = ctxvcd({flag, store, "--socket", "socket"});
    ASSERT_TRUE(eventually([&] { return run({"ping"}).exit == 0; })) << daemon->err();
  }
  void stop() {
    daemon->signal(SIGTERM);
    ASSERT_EQ(daemon->wait().exit, 0);
  }

  std::string all_that_reads() const {
    std::string all;
    for (const char* command : {"log", "branch", "audit", "export"}) {
      all += ok({command, "c"}).out;
    }
    // A receipt says this of the back end that it is read from.
    const std::string_view caveat =
        R"(,"may_remain_in":"the database's log, replicas and backups")";
    if (const size_t at = all.find(caveat); at != std::string::npos) all.erase(at, caveat.size());
    return all + ok({"note", "c", "main"}).out + ok({"token", "list"}).out + ok({"verify"}).out;
  }

  std::string url = fresh_postgres_database();
  std::unique_ptr<Process> daemon;
};

TEST_F(MigrateCommand, ThereAndBackWithAKillInEachMove) {
  serve("--data", "first");
  ok({"append", "c", "user", "call 555-0132"});
  const Words once = {"append", "c", "user", "once", "--request-id", "r"};
  const std::string commit = ok(once)["commit"];
  ok({"branch", "c", "side", "--ttl", "1d"});
  ok({"note", "c", "main", "{}"});
  ok({"token", "create", "--name", "bot"});
  // Enough that a move is far from its end when it first reports.
  for (int i = 0; i < 8; ++i) {
    ok({"commit", "bulk/" + std::to_string(i), "-"},
       R"({"append":[{"role":"user","content":")" + std::string(8'000'000, 'x') + R"("}]})");
  }
  stop();

  kill_a_move("postgres", "first");
  EXPECT_THAT(ctxvcd({"--postgres", url, "--socket", "socket"})->wait(),
              exits(1, "did not finish"));
  serve("--data", "first");
  ok({"forget", "c", "--text", "555-0132", "--now"});
  ok({"drop", "bulk/0"});
  std::string before = all_that_reads();
  stop();
  const Result moved = move("postgres", "first");
  ASSERT_THAT(moved, exits(0));
  EXPECT_THAT(moved.out, HasSubstr("The source still holds everything"));
  EXPECT_EQ(Postgres::query(url,
                            "SELECT count(*) FROM ctxvc.context_data"
                            " WHERE position('555-0132' IN value) > 0"),
            "0");

  serve("--postgres", url);
  EXPECT_EQ(all_that_reads(), before);
  EXPECT_EQ(ok(once)["commit"], commit);
  ok({"append", "c", "user", "written on PostgreSQL"});
  before = all_that_reads();
  stop();

  kill_a_move("data", "second");
  EXPECT_THAT(ctxvcd({"--data", "second"})->wait(), exits(1, "did not finish"));
  ASSERT_THAT(move("data", "second"), exits(0));
  serve("--data", "second");
  EXPECT_EQ(all_that_reads(), before);
  stop();
  EXPECT_THAT(move("postgres", "first"), exits(2, "may be the newer one"));
}

TEST_F(MigrateCommand, RefusesAServedSourceAndATakenTarget) {
  EXPECT_THAT(move("postgres", "absent"), exits(2, "there is no store"));
  EXPECT_THAT(move("rocksdb", "absent"), exits(2, "`postgres` or `data`"));
  serve("--data", "data");
  EXPECT_THAT(move("postgres", "data"), exits(1, "in use by another ctxvcd"));
  stop();
  serve("--postgres", url);
  EXPECT_THAT(move("data", "empty"), exits(1, "still connected"));
  stop();
  EXPECT_THAT(move("postgres", "data"), exits(2, "holds another store"));
  EXPECT_THAT(move("data", "data"), exits(2, "holds another store"));
}

}  // namespace
}  // namespace ctxvc::testing
