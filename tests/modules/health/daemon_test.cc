#include "tests/operating/operated.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {
namespace {

using HealthOfADaemon = Operated;

TEST_F(HealthOfADaemon, AnAlertReachesWatchTheWebhookAndTheMetrics) {
  StandIn receiver([](const auto&) { return StandIn::Reply{}; });
  variables["HOOK_KEY"] = "hush";
  start_with(R"(
health: {every: 1s, min_count: 2, prefixes: ['sh"op'], thresholds: {verified_share: {alert: 0.6}}}
webhook: {headers: {Authorization: {scheme: Bearer, key_env: HOOK_KEY}}, url: ')" +
             receiver.url("/alerts") + "'}");
  const std::string context = "sh\"op/ann";
  const std::string first = ok({"set", context, "size", "private-1"})["commit"];
  ok({"set", context, "hue", "private-2", "--source", "web:w"});
  ok({"set", "other", "size", "1"});

  EXPECT_THAT(run({"watch", context, "--since", first, "-n", "2"}).out, HasSubstr("unhealthy"));
  receiver.wait_for_requests(1);
  const StandIn::Request sent = receiver.requests().front();
  EXPECT_THAT(sent.head, HasSubstr("Authorization: Bearer hush"));
  EXPECT_THAT(sent.body, HasSubstr(R"("detector":"verified_share","value":0.5,"threshold":0.6)"));
  EXPECT_THAT(sent.body, Not(HasSubstr("private")));
  EXPECT_TRUE(eventually([&] {
    return metrics().find(R"(ctxvc_health{figure="verified_share",prefix="sh\"op"} 0.5)") !=
           std::string::npos;
  }));
  EXPECT_THAT(metrics(), Not(HasSubstr("/ann")));

  EXPECT_EQ(ok({"health", context}).json()["verified_share"].number(), 0.5);
  EXPECT_THAT(run({"health"}).out, HasSubstr("66.67%"));
  EXPECT_THAT(run({"health", "nobody"}), exits(4));
  const std::string token = ok({"token", "create", "--prefix", "other"})["token"];
  const Reply own = post_as(token, "health", "{}");
  EXPECT_EQ(own.json()["verified_share"].number(), 1);
  EXPECT_THAT(own.json()["alerts"].elements(), IsEmpty());

  ok({"feedback", context, "wrong_tone"});
  EXPECT_THAT(run({"digest"}).out, HasSubstr("1 report on 1 reply"));
  EXPECT_EQ(post_as(token, "digest", "{}").json()["reports"].number(), 0);
}

using HealthSettings = Sandbox;

TEST_F(HealthSettings, AMistakeIsNamed) {
  for (const auto& [text, cure] :
       {std::pair("health: {thresholds: {verified_share: {aim: 85}}}", "0.85 for 85%"),
        {"health: {thresholds: {verified: {aim: 1}}}", "verified_share"},
        {"health: {prefixes: [shop/*]}", "not a pattern"},
        {"health: {window: 1s}", "from 5m"},
        {"webhook: {url: alerts}", "whole address"}}) {
    folder.write("bad.yaml", text);
    EXPECT_THAT(shell("ctxvcd --data store --config bad.yaml"), exits(2, cure)) << text;
  }
}

}  // namespace
}  // namespace ctxvc::testing
