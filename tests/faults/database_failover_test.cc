// Three daemons on a primary with a synchronous standby. Under load, a daemon dies, then the
// primary, and the standby is promoted.

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <thread>

#include "rpc/client/client.h"
#include "tests/e2e/harness.h"
#include "tests/support/postgres.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Stopwatch = std::chrono::steady_clock;

constexpr size_t kDaemons = 3, kWriters = 6;
constexpr char kShared[] = "shared";

// Appends in turn to a context of its own and to one that all share. It repeats each write, under
// its request id, until that is acknowledged.
class Writer {
 public:
  Writer(std::string name, const std::string& addresses)
      : name(std::move(name)), thread_([this, addresses](const std::stop_token& stop) {
          try {
            run(addresses, stop);
          } catch (const Error& error) {
            ADD_FAILURE() << error.what();
          }
        }) {}

  void finish() {
    thread_.request_stop();
    thread_.join();
  }

  const std::string name;
  std::atomic<size_t> acknowledged = 0;
  // By context. These are read once it has finished.
  std::map<std::string, Words> texts, commits;

 private:
  void run(const std::string& addresses, const std::stop_token& stop) {
    auto io = kj::setupAsyncIo();
    Client client(io, addresses);
    for (; !stop.stop_requested(); ++acknowledged) {
      const std::string context = acknowledged % 2 == 0 ? name : kShared;
      const std::string text = fmt::format("{} {}", name, acknowledged.load());
      commits[context].push_back(append(client, context, text));
      texts[context].push_back(text);
    }
  }

  static std::string append(Client& client, const std::string& context, const std::string& text) {
    for (const auto deadline = Stopwatch::now() + 30s;; std::this_thread::sleep_for(20ms)) {
      try {
        auto request = client.store().commitRequest();
        request.setContext(context);
        request.initAppend(1).set(0, fmt::format(R"({{"role":"user","content":"{}"}})", text));
        request.getOptions().setRequestId(text);
        return wire::copy(client.send(kj::mv(request)).result().getCommit());
      } catch (const Error& error) {
        const bool may_pass =
            error.code() == ErrorCode::kUnavailable || error.code() == ErrorCode::kOutcomeUnknown;
        if (!may_pass || Stopwatch::now() > deadline) throw;
      }
    }
  }

  std::jthread thread_;
};

class DatabaseFailover : public Sandbox {
 protected:
  void SetUp() override {
    const std::string url = database.new_database();
    for (size_t i = 0; i < kDaemons; ++i) {
      daemons.at(i) = std::make_unique<Process>(
          Words{program("ctxvcd"), "--postgres", url, "--socket", socket(i)}, variables,
          folder.path());
    }
    for (size_t i = 0; i < kDaemons; ++i) {
      ASSERT_TRUE(eventually([&] { return on(i, {"ping"}).exit == 0; })) << daemons.at(i)->err();
    }
  }

  std::string socket(size_t i) const { return folder / std::to_string(i % kDaemons); }

  Result on(size_t daemon, const Words& words) {
    variables["CTXVC_ADDRESS"] = "unix:" + socket(daemon);
    return run(words);
  }

  // Returns once each writer has had that many more writes acknowledged.
  bool all_advance(size_t writes) const {
    std::vector<size_t> goals;
    goals.reserve(writers.size());
    for (const auto& writer : writers) goals.push_back(writer->acknowledged + writes);
    return eventually([&] {
      return std::ranges::equal(writers, goals, [](const auto& writer, size_t goal) {
        return writer->acknowledged >= goal;
      });
    });
  }

  void expect_each_write_once(size_t daemon, const Writer& writer) {
    for (const auto& [context, texts] : writer.texts) {
      Words stored = each(on(daemon, {"show", context, "--json"}).json()["messages"], "content");
      std::erase_if(stored, [&](const auto& text) { return !text.starts_with(writer.name); });
      EXPECT_EQ(stored, texts) << context;
      const std::string log = on(daemon, {"log", context, "-n", "1000000", "--json"}).out;
      for (const std::string& commit : writer.commits.at(context)) {
        EXPECT_NE(log.find(commit), std::string::npos) << commit;
      }
    }
  }

  Postgres database{Postgres::kWithSynchronousStandby};
  std::array<std::unique_ptr<Process>, kDaemons> daemons;
  std::vector<std::unique_ptr<Writer>> writers;
};

TEST_F(DatabaseFailover, NoAcknowledgedCommitIsLostOrDoubledAndWritesResume) {
  for (size_t i = 0; i < kWriters; ++i) {
    writers.push_back(std::make_unique<Writer>(
        fmt::format("writer{}", i),
        fmt::format("unix:{},unix:{},unix:{}", socket(i), socket(i + 1), socket(i + 2))));
  }
  ASSERT_TRUE(all_advance(30));
  daemons[0]->signal(SIGKILL);
  ASSERT_TRUE(all_advance(30));

  const auto killed_at = Stopwatch::now();
  database.kill_primary();
  for (const size_t daemon : {1, 2}) {
    for (const Words& words : {Words{"show", kShared}, Words{"append", "other", "user", "no"}}) {
      EXPECT_THAT(on(daemon, words).err,
                  ::testing::AllOf(HasSubstr("PostgreSQL"), Not(HasSubstr("may or may not"))));
    }
  }
  database.promote_standby();
  ASSERT_TRUE(all_advance(2));  // The first may have been answered before the kill.
  for (const size_t daemon : {1, 2}) {
    ASSERT_TRUE(eventually([&] {
      return on(daemon, {"append", "other", "user", "yes"}).exit == 0;
    }));
  }
  const std::chrono::duration<double> pause = Stopwatch::now() - killed_at;
  fmt::print("Writes resumed {:.2f} s after the primary was killed.\n", pause.count());
  EXPECT_LT(pause, 10s);

  ASSERT_TRUE(all_advance(30));
  for (const auto& writer : writers) writer->finish();
  for (const size_t daemon : {1, 2}) {
    for (const auto& writer : writers) expect_each_write_once(daemon, *writer);
    EXPECT_THAT(each(on(daemon, {"show", "other", "--json"}).json()["messages"], "content"),
                ElementsAre("yes", "yes"));
    EXPECT_THAT(on(daemon, {"verify"}), exits(0));
  }
}

TEST_F(DatabaseFailover, AReceiptSaysWhatTheDatabaseMayStillKeep) {
  ASSERT_THAT(on(0, {"append", "c", "user", "call 555-0100-77"}), exits(0));
  EXPECT_THAT(on(1, {"forget", "c", "--text", "555-0100-77", "--now", "--reason", "asked"}).out,
              HasSubstr("database's log, replicas and backups"));
  EXPECT_THAT(on(2, {"audit", "c", "--json"}).out, HasSubstr("may_remain_in"));
}

}  // namespace
}  // namespace ctxvc::testing
