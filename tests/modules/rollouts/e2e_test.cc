#include <csignal>

#include "tests/e2e/daemons.h"

namespace ctxvc::testing {
namespace {

class Rollouts : public Served {
 protected:
  void SetUp() override {
    Served::SetUp();
    for (const auto& [tag, days] : {std::pair("v3", "14"), std::pair("v4", "30")}) {
      ok({"set", "kb", "days", days});
      ok({"tag", "kb", tag});
    }
    ok({"inherit", "prod", "kb", "v3"});
    ok({"inherit", "c", "prod"});
    ok({"inherit", "prod", "kb", "--canary", "v4", "--percent", "100"});
  }
};

TEST_F(Rollouts, ACanaryIsCountedAcrossARestartAndPromoted) {
  EXPECT_THAT(run({"show", "prod"}).out, HasSubstr("inherits kb at v3, and at v4 for 100%"));
  ok({"append", "c", "user", "How long?", "--render"});
  ok({"feedback", "c", "success"});
  ok({"feedback", "c", "main", "failure"});
  ok({"feedback", "c", "wrong_tone", "Too curt"});
  ok({"feedback", "c", "main", "wrong_fact", "It is 14", "--key", "days"});
  EXPECT_THAT(run({"feedback", "c"}), exits(2, "KIND is missing"));
  EXPECT_THAT(run({"feedback", "c", "great"}), exits(2, "success"));
  EXPECT_THAT(run({"note", "c", "main"}).out, HasSubstr(R"("text":"Too curt")"));
  restart_daemon();
  EXPECT_THAT(run({"rollout", "prod"}).out, HasSubstr("1 of 4 (25.0%)"));
  const Result promoted = ok({"rollout", "prod", "--promote"});
  EXPECT_EQ(promoted.json()["canary"]["commits_accepted"].raw(), "1");
  EXPECT_EQ(value("c", "days"), "30");
  EXPECT_THAT(run({"rollout", "prod"}), exits(4, "no link with a canary"));
}

TEST_F(Rollouts, TheDaemonWithdrawsARedCanary) {
  const std::string policy =
      "fields: {knowledge: {days: {values: ['14']}}}\n"
      "breaker: {for: 1s, min_samples: 1, min_contexts: 1}";
  ok({"policy", "set", "prod", folder.write("policy.yaml", policy)});
  EXPECT_THAT(shell("for i in $(seq 600); do ctxvc validate c && exit; sleep 0.05; done; exit 1"),
              exits(0));
  EXPECT_EQ(value("c", "days"), "14");
  EXPECT_THAT(each(ok({"audit", "prod"}).json()["alerts"], "kind"), ElementsAre("breaker"));
  EXPECT_THAT(run({"log", "prod"}).out, HasSubstr("Withdraw the canary v4 of kb"));
}

TEST_F(Daemons, ACanarysCountsAddUpAndItIsWithdrawnOnce) {
  expects_no_warning = false;
  ASSERT_THAT(script(R"(on 0 set kb days 14 && on 0 tag kb v3 && on 0 set kb days 30 &&
      on 0 tag kb v4 && on 1 inherit prod kb v3 && on 2 inherit c prod &&
      on 1 inherit prod kb --canary v4 --percent 100)"),
              exits(0));
  for (size_t i = 0; i < daemons.size(); ++i) on(i).ok({"append", "c", "user", "How long?"});
  for (const auto& daemon : daemons) daemon->signal(SIGTERM);
  for (const auto& daemon : daemons) EXPECT_THAT(daemon->wait(), exits(0));
  start_all("");
  const Result report = on(0).ok({"rollout", "prod"});
  EXPECT_EQ(report.json()["canary"]["commits_accepted"].raw(), "3");

  on(0).ok({"policy", "set", "prod",
            folder.write("policy.yaml",
                         "fields: {knowledge: {days: {values: ['14']}}}\n"
                         "breaker: {for: 1s, min_samples: 1, min_contexts: 1}")});
  EXPECT_EQ(script(R"(for d in 0 1 2; do
      (for i in $(seq 600); do on $d validate c &>/dev/null && echo green && exit; sleep 0.05; done) &
      done; wait)")
                .out,
            "green\ngreen\ngreen\n");
  EXPECT_EQ(count_in(1, {"log", "prod"}, "Withdraw the canary"), 1);
}

}  // namespace
}  // namespace ctxvc::testing
