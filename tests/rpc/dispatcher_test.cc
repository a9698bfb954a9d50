#include "rpc/service/dispatcher.h"

#include <gmock/gmock.h>
#include <kj/async-io.h>

#include <climits>
#include <future>

#include "tests/support/engine_fixture.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

// Threads that come to it wait until it is opened.
class Gate {
 public:
  void pass() const { opened_.wait(); }
  void open() {
    if (!std::exchange(is_open_, true)) opener_.set_value();
  }

 private:
  std::promise<void> opener_;
  std::shared_future<void> opened_ = opener_.get_future().share();
  bool is_open_ = false;
};

class SlowDisk final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  void sync() override {
    if (syncs + 1 >= fails_from) fail(ErrorCode::kOutcomeUnknown, "the disk failed");
    if (waits_before) gate.pass();
    ForwardingStore::sync();
    ++syncs;
    if (waits_after) gate.pass();
  }

  std::atomic<int> syncs = 0;
  std::atomic<int> fails_from = INT_MAX;  // The number of the first sync that fails.
  std::atomic<bool> waits_before = false;
  std::atomic<bool> waits_after = false;
  Gate gate;
};

class Dispatching : public EngineTest {
 public:
  ~Dispatching() noexcept override = default;

 protected:
  using Answer = kj::Promise<std::optional<Error>>;

  void TearDown() override {
    disk.gate.open();
    jobs.open();
    dispatcher.stop();
    dispatcher.run(io.waitScope);
  }

  Answer on_loop(kj::Function<void()> work) {
    return dispatcher.dispatch({"", kj::mv(work), [] { return true; }}).eagerlyEvaluate(nullptr);
  }
  Answer on_worker(const CallerId& caller, kj::Function<void()> work) {
    return dispatcher.dispatch({.run = kj::mv(work), .caller = caller}).eagerlyEvaluate(nullptr);
  }
  Answer write_to(const std::string& context) {
    return on_loop(
        [=, this] { served.commit({.context = context, .append = {user_message("hi")}}); });
  }
  Answer read_from(const std::string& context) {
    return on_loop([=, this] { served.show({.context = context}); });
  }
  void finish(Answer answer) { EXPECT_FALSE(answer.wait(io.waitScope)); }
  bool is_answered(Answer& answer) { return answer.poll(io.waitScope); }

  SlowDisk disk{store()};
  SeededRandom random{2};
  Database served{disk, clock_, random, {}};
  kj::AsyncIoContext io = kj::setupAsyncIo();
  Gate jobs;
  Dispatcher dispatcher{served};
};

TEST_F(Dispatching, AReadWaitsOnlyForTheWritesThatItCanShow) {
  for (const char* name : {"quiet", "parent", "child", "busy", "gone", "orphan"})
    finish(write_to(name));
  finish(on_loop([&] { served.inherit({.context = "child", .from = "parent"}); }));
  finish(on_loop([&] { served.inherit({.context = "orphan", .from = "gone"}); }));

  disk.waits_before = true;
  std::vector<Answer> held;
  held.push_back(write_to("busy"));
  held.push_back(write_to("parent"));
  held.push_back(on_loop([&] { served.engine().repository.open("gone").drop(); }));
  for (const char* name : {"busy", "child", "orphan", "gone"}) held.push_back(read_from(name));
  Answer unrelated = read_from("quiet");
  EXPECT_TRUE(is_answered(unrelated));
  for (size_t i = 0; i < held.size(); ++i) EXPECT_FALSE(is_answered(held[i])) << i;

  disk.gate.open();
  EXPECT_EQ(held.back().wait(io.waitScope)->code(), ErrorCode::kNotFound);
  held.pop_back();
  for (Answer& each : held) finish(kj::mv(each));
}

TEST_F(Dispatching, AWriteThatComesDuringASyncIsNotAnsweredByIt) {
  disk.waits_after = true;
  std::vector<Answer> first_group;
  for (const char* name : {"a", "b"}) first_group.push_back(write_to(name));
  while (disk.syncs == 0) io.waitScope.poll();
  Answer late = write_to("a");
  disk.fails_from = 2;
  disk.gate.open();
  for (Answer& each : first_group) finish(kj::mv(each));
  EXPECT_EQ(late.wait(io.waitScope)->code(), ErrorCode::kOutcomeUnknown);
}

TEST_F(Dispatching, AFailedSyncFailsItsWritesAndTheReadsOfThem) {
  finish(write_to("quiet"));
  finish(write_to("busy"));
  disk.fails_from = 0;
  EXPECT_EQ(write_to("busy").wait(io.waitScope)->code(), ErrorCode::kOutcomeUnknown);
  EXPECT_EQ(read_from("busy").wait(io.waitScope)->code(), ErrorCode::kOutcomeUnknown);
  finish(read_from("quiet"));
  disk.fails_from = INT_MAX;
  finish(read_from("busy"));
}

TEST_F(Dispatching, OneTokensJobsLeaveWorkersForOthers) {
  std::atomic<int> started = 0;
  std::vector<Answer> greedy;
  greedy.reserve(40);
  for (int i = 0; i < 40; ++i) {
    greedy.push_back(on_worker({"greedy"}, [&] {
      ++started;
      jobs.pass();
    }));
  }
  finish(on_worker({"modest"}, [] {}));
  finish(on_worker({}, [] {}));
  EXPECT_LE(started, 12);
  jobs.open();
  for (Answer& each : greedy) finish(kj::mv(each));
  EXPECT_EQ(started, 40);
}

TEST_F(EngineTest, AChildIsAtHandOnlyWhileAllItsAncestorsAreInMemory) {
  write({.context = "grandparent", .append = {user_message("hi")}});
  database().inherit({.context = "parent", .from = "grandparent"});
  database().inherit({.context = "child", .from = "parent"});
  restart();
  EXPECT_FALSE(database().is_at_hand("child", "", ""));
  for (const char* name : {"child", "parent"}) {
    const Transaction cached = repository().open(name);
    cached->version(cached->find_ref(kMainBranch, cached.now())->head);
  }
  EXPECT_FALSE(database().is_at_hand("child", "", ""));
  read("", "child");
  EXPECT_TRUE(database().is_at_hand("child", "", ""));
}

}  // namespace
}  // namespace ctxvc::testing
