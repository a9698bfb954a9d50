#include <rocksdb/env.h>

#include <future>

#include "engine/repository/collection/gc.h"
#include "engine/repository/scheduling/sweep.h"
#include "tests/faults/disk_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Step = FaultyDisk::Step;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Optional;

class FullDisk : public OnFaultyDisk {
 protected:
  // Returns how many bytes went in before the refusal.
  size_t write_until_refused() {
    constexpr size_t kBytes = 50'000;
    size_t count = 0;
    const auto fill = [&] {
      for (; count < 1000; ++count) say(fmt::format("big-{}", count % 4), random_text(kBytes));
    };
    EXPECT_FAILS(fill(), kUnavailable, "disk is full");
    return count * kBytes;
  }

  void cut_power() {
    disk_->cut_power(dice_());
    open();
  }
};

TEST_F(FullDisk, WritesAreRefusedWhileThereIsStillRoomToDropAndErase) {
  disk_->set_capacity(8 << 20);
  set("chat", "phone", "555-0100-2233");
  EXPECT_GT(write_until_refused(), 3 << 20);
  store_->sync();
  EXPECT_THAT(readable("chat"), HasSubstr("555"));
  database_->forget({.context = "chat", .key = "phone", .grace = 0s});
  database_->drop("big-0");
  database_->collect_garbage();
  say("chat", random_text(50'000));
  expect_clean();
}

TEST_F(FullDisk, AnotherProgramCantTakeThatRoom) {
  set("chat", "phone", "555-0100-2233");
  for (int i = 0; i < 60; ++i) say(fmt::format("big-{}", i % 4), random_text(50'000));
  disk_->fill_up();
  EXPECT_EQ(write_until_refused(), 0);
  store_->sync();  // Of the writes before, so that reads are answered.
  for (const char* context : {"big-0", "big-1"}) {
    disk_->fill_up();
    database_->drop(context);
  }
  disk_->fill_up();
  database_->forget({.context = "chat", .key = "phone", .grace = 0s});
  EXPECT_THAT(store_->write_obstacle(), Optional(HasSubstr("disk is full")));

  disk_->set_capacity(100 << 20);
  ASSERT_TRUE(writes_resume());
  say("chat", "again");
  store_->sync();
  cut_power();
  EXPECT_EQ(readable("chat"), user_message("again"));
  expect_clean();
}

TEST_F(FullDisk, TheSchedulerErasesAndDropsOnAFullDisk) {
  set("chat", "phone", "555-0100-2233");
  say("brief", "hello");
  database_->expire("brief", 1h);
  database_->forget({.context = "chat", .key = "phone", .grace = 1h});
  disk_->fill_up();
  write_until_refused();
  disk_->fill_up();
  clock_.advance(2h);
  EXPECT_EQ(database_->sweep().contexts, 2);
  purge_pending(database_->engine().repository);
  EXPECT_EQ(database_->sweep().contexts, 0);
  EXPECT_EQ(database_->verify("").contexts, 1);
  EXPECT_TRUE(database_->engine().repository.open("chat")->header().pending_erasures.empty());
}

TEST_F(FullDisk, TurnsDontAskForFreeSpace) {
  const uint64_t before = disk_->times_measured();
  for (int i = 0; i < 1000; ++i) say("chat", "hello");
  EXPECT_LT(disk_->times_measured() - before, 100);
}

TEST_F(FullDisk, ReadsThatWouldWriteGoOnWhenNothingCanBeWritten) {
  set("chat", "phone", "555-0100-2233");
  database_->forget({.context = "chat", .key = "phone"});
  say("brief", "hello");
  database_->expire("brief", 1h);
  clock_.advance(2h);
  disk_->fail_when([](Step step) { return step == Step::kWrite; });
  EXPECT_FAILS(say("chat", "refused"), kUnavailable, "can't write");
  store_->sync();
  EXPECT_FAILS(readable("brief"), kNotFound, "no context");
  EXPECT_FAILS(database_->get("chat", "phone", ""), kNotFound, "phone");
  EXPECT_THAT(store_->write_obstacle(), Optional(HasSubstr("disk failed")));

  disk_->fail_when({});
  ASSERT_TRUE(writes_resume());
  say("brief", "anew");
  EXPECT_EQ(readable("brief"), user_message("anew"));
  EXPECT_THAT(readable("chat"), Not(HasSubstr("refused")));
}

TEST_F(FullDisk, ADropWhosePurgeFailsDoesntClaimThatNothingChanged) {
  say("chat", "hello");
  disk_->fail_when([](Step step) { return step == Step::kChangeFolder; });
  EXPECT_FAILS(database_->drop("chat"), kOutcomeUnknown, "may still be in the store's files");
  disk_->fail_when({});
  ASSERT_TRUE(writes_resume());
  purge_pending(database_->engine().repository);
  EXPECT_FAILS(readable("chat"), kNotFound, "no context");
}

class PassingError final : public FullDisk {
 public:
  // Returns whether there were that many steps.
  bool survive(int failing_step, int how_many) {
    SCOPED_TRACE(failing_step);
    say("dropped", "hello");
    std::atomic<int> steps = 0;
    disk_->fail_when(
        [&](Step) { return ++steps >= failing_step && steps < failing_step + how_many; });
    for (const char* text : {"one", "two"}) {
      until_done([&] { say("chat", text, {.request_id = text}); });
      until_done([&] { store_->sync(); });
      if (*text != 'o') continue;
      until_done([&] { database_->engine().repository.open("dropped").drop(); });
      until_done([&] { purge_pending(database_->engine().repository); });
    }
    disk_->fail_when({});
    cut_power();
    EXPECT_EQ(readable("chat"), user_message("one") + user_message("two"));
    EXPECT_FAILS(readable("dropped"), kNotFound, "no context");
    expect_clean();
    return steps >= failing_step;
  }

 private:
  void TestBody() override {}

  void until_done(const std::function<void()>& work) {
    for (int tries = 0; tries < 8; ++tries) {
      try {
        return work();
      } catch (const Error& error) {
        ASSERT_TRUE(writes_resume()) << error.what();
      }
    }
    FAIL() << "it keeps failing";
  }
};

// Each step of a write, a sync and a purge fails in one of these. They run side by side, because
// RocksDB pauses for a second after an error.
void fail_each_step(int how_many) {
  std::array<PassingError, 60> trials;
  for (const auto pool : {rocksdb::Env::LOW, rocksdb::Env::HIGH}) {
    rocksdb::Env::Default()->SetBackgroundThreads(trials.size(), pool);
  }
  std::vector<std::future<bool>> met_the_error;
  for (size_t i = 0; i < trials.size(); ++i) {
    met_the_error.push_back(
        std::async(std::launch::async, &PassingError::survive, &trials[i], i + 1, how_many));
  }
  EXPECT_TRUE(met_the_error.front().get());
  for (size_t i = 1; i + 1 < trials.size(); ++i) met_the_error[i].get();
  EXPECT_FALSE(met_the_error.back().get()) << "there are more steps than trials";
}

TEST(PassingErrors, AtAnyStepLoseNothing) { fail_each_step(1); }

TEST(PassingErrors, ThatLastIntoTheRecoveryLoseNothing) { fail_each_step(3); }

}  // namespace
}  // namespace ctxvc::testing
