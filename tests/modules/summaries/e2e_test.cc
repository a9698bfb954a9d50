#include "tests/e2e/daemons.h"
#include "tests/modules/completions.h"

namespace ctxvc::testing {
namespace {

class Compaction : public Served {
 protected:
  void SetUp() override {}
};

TEST_F(Compaction, TheDaemonSummarisesBetweenTurns) {
  StandIn server([](auto&) { return completion("Aim: fewer texts."); });
  folder.write("key", "sk-secret\r\n");
  daemon_flags = {"--config",
                  folder.write("daemon.yaml", fmt::format("model: {{url: '{}', name: tiny, "
                                                          "key_file: key}}",
                                                          server.url("/v1/chat/completions")))};
  start_daemon();
  ok({"policy", "set", "chat", folder.write("policy.yaml", "compaction: {after: 3, keep: 1}")});
  for (int i = 0; i < 4; ++i) ok({"append", "chat", "user", "no sms"});
  ASSERT_TRUE(eventually([&] { return !value("chat", "conversation_summary").empty(); }));

  EXPECT_THAT(run({"render", "chat"}).out,
              ::testing::AllOf(HasSubstr("first 3 messages"), HasSubstr("Aim: fewer texts.")));
  EXPECT_THAT(server.requests().at(0).head, HasSubstr("Bearer sk-secret\r\n"));
  EXPECT_THAT(ok({"status"}).out, Not(HasSubstr("sk-secret")));
  ok({"verify"});
}

TEST_F(Compaction, AKeyThatIsPastedIntoTheConfigurationIsNotRepeated) {
  for (const std::string setting : {"key_env", "key_file"}) {
    folder.write("daemon.yaml",
                 "model: {url: 'http://127.0.0.1/', name: m, " + setting + ": sk-secret}");
    const Result result = shell("timeout 60 ctxvcd --config daemon.yaml");
    EXPECT_THAT(result.err, HasSubstr(setting + " names"));
    EXPECT_THAT(result.err, Not(HasSubstr("sk-secret")));
  }
}

TEST_F(Daemons, ASummaryIsWrittenOnce) {
  StandIn model([](auto&) { return completion("Aim: fewer texts."); });
  start_all(fmt::format("model: {{url: '{}', name: tiny}}", model.url("/v1/chat/completions")));
  on(0).ok({"policy", "set", "c", folder.write("policy.yaml", "compaction: {after: 3, keep: 1}")});
  for (size_t i = 0; i < 4; ++i) on(i % 3).ok({"append", "c", "user", "no sms"});
  ASSERT_TRUE(eventually([&] {
    return on(1).run({"get", "c", "conversation_summary"}).exit == 0;
  }));
  EXPECT_THAT(on(2).ok({"log", "c", "--key", "conversation_summary"}).json()["commits"].elements(),
              ::testing::SizeIs(1));
}

}  // namespace
}  // namespace ctxvc::testing
