#include <thread>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

using Retention = Served;

TEST_F(Retention, ADryRunNamesWhatTheRealOneRemoves) {
  for (const char* value : {"1", "2", "3"}) ok({"set", "t1/a", "k", value});
  ok({"set", "t10", "k", "1"});
  const Words trim = {"retain", "t1", "--trim-after", "1us"};
  EXPECT_THAT(run({"retain", "t1", "--trim-after", "1us", "--dry-run"}).out,
              HasSubstr("Would drop 0 contexts, and trim 2 commits from 1 context"));
  EXPECT_EQ(value("t1/a", "k", "main~2"), "1");
  EXPECT_EQ(ok(trim).json()["commits_removed"].raw(), "2");
  EXPECT_THAT(run({"show", "t1/a", "main~2"}), exits(4, "trimmed"));
  EXPECT_EQ(value("t1/a", "k"), "3");
  ok({"verify"});

  EXPECT_THAT(run({"retain"}), exits(2, "has no `retention`"));
  EXPECT_THAT(run({"retain", "t1"}), exits(2, "give an age"));
  EXPECT_THAT(run({"retain", "--drop-idle", "1s"}), exits(2, "give the prefix"));
}

TEST_F(Retention, BisectSearchesWhatRemains) {
  const auto set = [&](const char* key, const char* value) {
    return ok({"set", "a", key, value}).json()["commit"].text();
  };
  for (const char* value : {"1", "2", "3"}) set("k", value);
  ok({"tag", "a", "v1"});
  for (const char* key : {"early", "k", "j"}) set(key, "4");
  const std::string sealed = set("k", "5");
  ok({"retain", "a", "--trim-after", "1us"});
  set("k", "6");
  const std::string late = set("late", "1");
  set("k", "7");

  const Result exact = ok({"bisect", "a", "--key", "late", "--exists"});
  EXPECT_EQ(exact.json()["commit"].text(), late);
  EXPECT_THAT(exact.err, Not(HasSubstr("trimmed")));
  const Result vague = ok({"bisect", "a", "--key", "early", "--exists", "--good", "v1"});
  EXPECT_EQ(vague.json()["commit"].text(), sealed);
  EXPECT_THAT(vague.err, HasSubstr("trimmed"));
}

TEST_F(Retention, TheDaemonAppliesItsConfiguredRules) {
  for (const char* name : {"t1/a", "t1/keep/a", "t10"}) ok({"set", name, "k", "1"});
  folder.write("rules.yaml", "retention:\n- {prefix: t1/, drop_idle: 1ms}\n- prefix: t1/keep\n");
  daemon_flags = {"--config", "rules.yaml"};
  restart_daemon();
  for (int tries = 0; tries < 600 && run({"show", "t1/a"}).exit == 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  EXPECT_THAT(each(ok({"ls"}).json()["contexts"], "name"), ElementsAre("t1/keep/a", "t10"));
}

TEST_F(Retention, ARuleTriedByHandSparesWhatTheConfigurationExempts) {
  folder.write("rules.yaml", "retention: [{prefix: t1, drop_idle: 90d}, {prefix: t1/keep}]\n");
  daemon_flags = {"--config", "rules.yaml"};
  restart_daemon();
  for (const char* name : {"t1/a", "t1/keep/a"}) ok({"set", name, "k", "1"});
  EXPECT_THAT(run({"retain", "t1", "--drop-idle", "6m"}), exits(2, "minutes or months"));
  EXPECT_THAT(run({"retain", "t1", "--drop-idle", "1us"}).out, HasSubstr("a configured rule"));
  EXPECT_THAT(each(ok({"ls"}).json()["contexts"], "name"), ElementsAre("t1/keep/a"));
  ok({"retain", "t1/keep", "--drop-idle", "1us"});
  EXPECT_THAT(each(ok({"ls"}).json()["contexts"], "name"), IsEmpty());
}

TEST_F(Sandbox, AMistakenRetentionRuleStopsTheStart) {
  for (const auto& [rule, cause] :
       {std::pair("{drop_idle: 1d}", "prefix"), std::pair("{prefix: a, trim_after: 0s}", "zero"),
        std::pair("{prefix: a, drop_idle: 6m}", "months"), std::pair("{prefix: a/*/b}", "pattern"),
        std::pair("{prefix: 'a/*'}", "pattern"), std::pair("{prefix: a}, {prefix: a}", "same")}) {
    folder.write("rules.yaml", "retention: [" + std::string(rule) + "]\n");
    EXPECT_THAT(shell("ctxvcd --config rules.yaml"), exits(2, cause)) << rule;
  }
}

}  // namespace
}  // namespace ctxvc::testing
