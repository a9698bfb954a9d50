// A wall clock that jumps.
#include <filesystem>

#include "rpc/service/jump_filtered_clock.h"
#include "tests/operating/operated.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
constexpr Duration kYear = 365 * 24h;

class Wariness : public ::testing::TestWithParam<int> {
 protected:
  void pass(Duration time) {
    wall.advance(time);
    steady.advance(time);
  }
  void jump(Duration size) { wall.advance(GetParam() * size); }

  ManualClock wall;
  ManualClock steady;  // It also has the true time.
  int warnings = 0;
  JumpFilteredClock clock{wall, steady, [this](std::string_view) { ++warnings; }};
};

INSTANTIATE_TEST_SUITE_P(Clock, Wariness, ::testing::Values(1, -1));

TEST_P(Wariness, SmallStepsAreFollowedAtOnce) {
  for (int i = 0; i < 10; ++i) {
    jump(1s);
    EXPECT_EQ(clock.now(), wall.now());
  }
  EXPECT_EQ(warnings, 0);
}

TEST_P(Wariness, AJumpThatIsTakenBackWasNeverSeen) {
  jump(10 * kYear);
  EXPECT_EQ(clock.now(), steady.now());
  pass(9 * 24h);
  EXPECT_EQ(clock.now(), steady.now());
  EXPECT_EQ(clock.doubted_jump(), GetParam() * 10 * kYear);
  jump(-10 * kYear);
  EXPECT_EQ(clock.now(), wall.now());
  EXPECT_EQ(clock.doubted_jump(), 0s);
  EXPECT_EQ(warnings, 2);
}

TEST_P(Wariness, AJumpIsFollowedAfterADayForEachYear) {
  for (const auto& [size, wait] : {std::pair<Duration, Duration>{1h, 10s}, {kYear, 24h}}) {
    jump(size);
    EXPECT_NE(clock.now(), wall.now());
    pass(wait - 1s);
    EXPECT_NE(clock.now(), wall.now());
    pass(1s);
    EXPECT_EQ(clock.now(), wall.now());
  }
}

TEST_P(Wariness, AFurtherJumpStartsTheWaitAgain) {
  jump(kYear);
  clock.now();
  pass(23h);
  jump(24h);
  clock.now();
  pass(23h);
  EXPECT_EQ(clock.now(), steady.now());
}

class JumpingDaemon : public Operated, public ::testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    daemon_wrapper = {"env", "LD_PRELOAD=" CTXVC_CLOCK_SHIFT, "CLOCK_SHIFT=" + folder / "shift",
                      "ASAN_OPTIONS=verify_asan_link_order=0"};
    Operated::SetUp();
  }

  void shift_years(int years) const {
    std::filesystem::create_symlink(std::to_string(years * kYear / 1s), folder / "next");
    std::filesystem::rename(folder / "next", folder / "shift");
  }
  Result retry() const { return ok({"append", "c", "user", "once", "--request-id", "r"}); }
};

INSTANTIATE_TEST_SUITE_P(Clock, JumpingDaemon, ::testing::Values(10, -10),
                         [](const auto& each) { return each.param > 0 ? "Forward" : "Back"; });

TEST_P(JumpingDaemon, LosesNothingRevivesNothingAndStallsNothing) {
  retry();
  ok({"set", "c", "lasting", "v", "--ttl", "1d"});
  ok({"set", "c", "hidden", "v"});
  ok({"forget", "c", "hidden"});
  ok({"expire", "c", "30d"});
  const std::string good = token_for(R"({"ttl":"1d"})");
  const std::string lapsed = token_for(R"({"ttl":"1ms"})");
  ASSERT_TRUE(eventually([&] { return post_as(lapsed, "ping", "").status == 401; }));
  ok({"set", "brief", "k", "v"});
  ok({"forget", "brief", "k", "--after", "1500ms"});

  shift_years(GetParam());
  EXPECT_NEAR(metric("ctxvc_clock_jump_seconds"), GetParam() * kYear / 1s, 5);
  EXPECT_THAT(run({"status"}).out, HasSubstr(GetParam() > 0 ? "jumped forward" : "jumped back"));
  EXPECT_THAT(daemon->err(), HasSubstr("clock has jumped"));
  EXPECT_TRUE(eventually([&] { return ok({"audit", "brief"}).out.find("erased") != -1UL; }));
  EXPECT_THAT(post("watch", R"({"context":"c","wait":"50ms"})"), answers(200));
  ok({"gc"});
  EXPECT_EQ(retry()["replayed"], "true");
  EXPECT_EQ(value("c", "lasting"), "v");
  EXPECT_THAT(run({"restore", "c", "hidden"}), exits(0));
  EXPECT_THAT(post_as(good, "ping", ""), answers(200));
  EXPECT_THAT(post_as(lapsed, "ping", ""), answers(401));
  expect_serving();

  shift_years(0);
  EXPECT_EQ(metric("ctxvc_clock_jump_seconds"), 0);
  EXPECT_EQ(ok({"status"})["problems"], "[]");
}

class RebootedDaemon : public JumpingDaemon {};

TEST_F(RebootedDaemon, KnowsARequestIdWithItsClockYearsBehind) {
  retry();
  stop_daemon();
  shift_years(-10);
  start_daemon();
  EXPECT_EQ(retry()["replayed"], "true");
  EXPECT_THAT(contents("c"), ElementsAre("once"));
}

TEST_F(RebootedDaemon, DropsNothingWithItsClockYearsAheadUntilThatIsAccepted) {
  const auto start = [&](const Words& flags) {
    Words words = daemon_wrapper;
    words.insert(words.end(), {program("ctxvcd"), "--data", folder / "data"});
    words.insert(words.end(), flags.begin(), flags.end());
    return Process(words, variables, folder.path()).wait();
  };
  if (std::getenv("CTXVC_TEST_POSTGRES") != nullptr) GTEST_SKIP() << "it names the data folder";
  ok({"set", "c", "k", "v", "--ttl", "1d"});
  ok({"branch", "c", "side", "--ttl", "30d"});
  stop_daemon();
  shift_years(10);
  EXPECT_THAT(start({}), exits(1, "--accept-clock"));
  shift_years(0);
  start_daemon();
  EXPECT_EQ(value("c", "k", "side"), "v");

  stop_daemon();
  shift_years(10);
  EXPECT_THAT(start({"--accept-clock"}), exits(0));
  start_daemon();
  EXPECT_THAT(run({"show", "c", "side"}), exits(4));

  ok({"expire", "c", "30d"});
  stop_daemon();
  shift_years(20);
  EXPECT_THAT(start({}), exits(1, "--accept-clock"));
  shift_years(10);
  start_daemon();
  EXPECT_THAT(run({"show", "c"}), exits(0));
}

TEST_F(RebootedDaemon, StartsAfterYearsIfNothingWouldBeDropped) {
  ok({"set", "c", "k", "v", "--ttl", "1d"});
  stop_daemon();
  shift_years(10);
  start_daemon();
  EXPECT_EQ(value("c", "k"), "");
}

}  // namespace
}  // namespace ctxvc::testing
