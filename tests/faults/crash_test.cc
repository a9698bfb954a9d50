#include <filesystem>

#include "base/paths.h"
#include "rpc/client/client.h"
#include "tests/e2e/harness.h"
#include "tests/faults/flips.h"
#include "tests/faults/rounds.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

void expect_rounds_to_pass(Crash crash) {
  Counts counts;
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    EXPECT_EQ(run_round(crash, seed, counts), "") << "./dev faults --rounds 1 --seed " << seed;
  }
  EXPECT_GT(counts.merges, 0);
  EXPECT_GT(counts.erasures, 0);
  EXPECT_GT(counts.calls_left_open, 0);
}

TEST(Crashes, AKillLosesNothing) { expect_rounds_to_pass(Crash::kKill); }

TEST(Crashes, APowerCutLosesNothing) { expect_rounds_to_pass(Crash::kPowerCut); }

TEST(Crashes, TheChecksFailWhenSyncingIsOff) {
  Counts counts;
  std::string failures;
  for (uint64_t seed = 1; seed <= 50 && failures.find("was lost") == std::string::npos; ++seed) {
    failures += run_round(Crash::kPowerCutWithoutSyncs, seed, counts);
  }
  EXPECT_THAT(failures, HasSubstr("was lost"));
}

using FailingDisk = Sandbox;

TEST_F(FailingDisk, AFailedSyncLeavesTheOutcomeUnknownAndARetrySettlesIt) {
  const std::string data = folder / "data";
  const Process daemon({program("ctxvcd_on_faulty_disk"), data, "1", "0"}, {}, folder.path());
  variables["CTXVC_ADDRESS"] = "unix:" + socket_in(data);
  ASSERT_TRUE(eventually([&] { return run({"ping"}).exit == 0; })) << daemon.err();
  auto io = kj::setupAsyncIo();
  Client client(io, variables["CTXVC_ADDRESS"]);
  const auto say = [&](const char* text) {
    auto request = client.store().appendRequest();
    request.setContext("chat");
    request.setRole("user");
    request.setText(text);
    request.getOptions().setRequestId(text);
    return client.send(kj::mv(request));
  };
  say("first");

  const std::string fault = folder.write("fail-syncs", "");
  EXPECT_FAILS(say("second"), kOutcomeUnknown, "same request id");
  EXPECT_FAILS(say("second"), kOutcomeUnknown, "same request id");
  std::filesystem::remove(fault);

  ASSERT_TRUE(eventually([&] { return run({"verify"}).exit == 0; }));
  EXPECT_TRUE(say("second").result().getReplayed());
  EXPECT_FALSE(say("third").result().getReplayed());
  EXPECT_THAT(each(ok({"show", "chat"}).json()["messages"], "content"),
              ElementsAre("first", "second", "third"));
}

TEST_F(FailingDisk, TheDaemonNamesTheRepairAndTheRepairNamesTheLoss) {
  const std::string data = folder / "data";
  const auto daemon = [&](Words words) {
    words.insert(words.begin(), {program("ctxvcd"), "--data", data});
    return std::make_unique<Process>(words, variables, folder.path());
  };
  variables["CTXVC_ADDRESS"] = "unix:" + socket_in(data);
  EXPECT_THAT(daemon({"--repair"})->wait(), exits(2, "there is no store"));
  auto running = daemon({});
  ASSERT_TRUE(eventually([&] { return run({"ping"}).exit == 0; }));
  for (const char* text : {"first", "second"}) ok({"append", "chat", "user", text});
  EXPECT_THAT(daemon({"--repair"})->wait(), exits(1, "in use"));
  running.reset();
  const std::string log = files_named(data + "/store", ".log").back();
  flip(log, read_file(log).find("second"));

  EXPECT_THAT(daemon({})->wait(), exits(1, "with --repair"));
  EXPECT_THAT(daemon({"--repair"})->wait().out,
              ::testing::AllOf(HasSubstr("'main' is at"), HasSubstr("ctxvc-damaged-1"),
                               HasSubstr("no erasure reaches them")));
  EXPECT_THAT(daemon({"--repair"})->wait().out, HasSubstr("Nothing was changed"));
  running = daemon({});
  ASSERT_TRUE(eventually([&] { return run({"verify"}).exit == 0; }));
  EXPECT_THAT(each(ok({"show", "chat"}).json()["messages"], "content"), ElementsAre("first"));
}

// The mount is in a namespace of the script's own, and goes with it.
TEST_F(FailingDisk, TheDaemonCarriesOnWhenARealDiskFillsUp) {
  const std::string mount = "mkdir -p disk && mount -t tmpfs -o size=12m none disk";
  if (shell("unshare -Urm bash -c '" + mount + "'").exit != 0) GTEST_SKIP() << "can't mount";
  folder.write("script", mount + R"sh( || exit
    set -eE
    trap 'echo "line $LINENO failed" >&2' ERR
    export CTXVC_ADDRESS=unix:$PWD/socket
    start() {
      ctxvcd --data disk/data --socket "$PWD/socket" & daemon=$!
      until ctxvc ping &>/dev/null; do kill -0 $daemon; sleep 0.02; done
    }
    trap 'kill -9 $daemon' EXIT
    noise() { head -c 60000 /dev/urandom | base64 -w0; }
    fill() { ! cat /dev/zero >>disk/filler 2>/dev/null; }
    writes_resume() { timeout 30 bash -c 'until ctxvc append chat user again; do sleep 0.05; done'; }
    start
    for key in phone street; do ctxvc set chat $key "\"secret-$key\""; done
    count=0
    while ctxvc append "big-$((count % 4))" user "$(noise)" 2>refusal; do count=$((count + 1)); done
    test $count -gt 30
    grep "disk is full" refusal
    ctxvc show big-1
    ctxvc drop big-0
    ctxvc append chat user "there is room again"

    fill
    if ctxvc append chat user "$(noise)"; then false; fi
    ctxvc get chat phone
    ctxvc forget chat phone --now
    fill
    ctxvc drop big-1
    fill
    ctxvc gc
    fill
    kill -9 $daemon; wait $daemon || true
    cat /dev/zero >disk/rest 2>/dev/null || true  # Where the reserve was.
    for flags in "--socket socket" --repair; do
      if ctxvcd --data disk/data $flags 2>refusal; then false; fi
      grep -E "disk is full|No space left" refusal
    done
    rm disk/rest
    start
    ctxvc get chat street
    rm disk/filler
    writes_resume
    ctxvc verify
  )sh");
  const Result result = shell("unshare -Urm bash script >/dev/null");
  EXPECT_EQ(result.exit, 0) << result;
}

}  // namespace
}  // namespace ctxvc::testing
