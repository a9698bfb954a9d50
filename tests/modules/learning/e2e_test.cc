#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

using Learning = Served;

TEST_F(Learning, TheDaemonLearnsBetweenTurns) {
  ok({"policy", "set", "chat",
      folder.write("policy.yaml", "learn: [{set: sms_opt_out, to: true, said: no sms}]")});
  for (int i = 0; i < 4; ++i) ok({"append", "chat", "user", "no sms"});
  ASSERT_TRUE(eventually([&] { return !value("chat", "sms_opt_out").empty(); }));

  EXPECT_THAT(run({"render", "chat"}).out,
              HasSubstr(R"(<fact key="sms_opt_out" trust="inferred">true)"));
  ok({"verify"});
}

}  // namespace
}  // namespace ctxvc::testing
