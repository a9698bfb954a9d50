#include "tests/e2e/harness.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {
namespace {

using SourcesAndPatches = Served;

TEST_F(SourcesAndPatches, ARefreshThatWaitsDelaysNoOtherCall) {
  StandIn orders([](const StandIn::Request& request) {
    return StandIn::Reply{.body = R"({"status":"shipped"})", .is_held = request.target == "/o/1"};
  });
  folder.write("site.key", "second-secret\r\n");
  folder.write("config.yaml", "sources:\n  orders:\n    url: " + orders.url("/o/{order}") + R"(
    headers:
      Authorization: {scheme: Bearer, key_env: ORDERS_KEY}
      X-Site: {key_file: site.key}
    prefix: support
    timeout: 20s
)");
  const std::string source = "sources: {orders: {with: {order: order_id}, fill: {status: /status}";
  folder.write("policy.yaml", source + "}}");
  daemon_flags = {"--config", folder / "config.yaml"};
  variables["ORDERS_KEY"] = "first-secret";
  restart_daemon();
  ok({"set", "support/1", "order_id", "1"});
  EXPECT_THAT(run({"refresh", "support/1"}), exits(2, "names no sources"));
  ok({"policy", "set", "support/1", "policy.yaml"});

  // More of them than the daemon has workers.
  std::vector<std::unique_ptr<Process>> waiting(20);
  for (auto& each : waiting) each = start({"refresh", "support/1"});
  orders.wait_for_requests(waiting.size());
  ok({"append", "support/1", "user", "Where is it?"});
  EXPECT_EQ(ok({"validate", "support/1"})["status"], "green");
  orders.release();
  for (auto& each : waiting) EXPECT_THAT(each->wait().out, HasSubstr("fresh"));
  EXPECT_EQ(value("support/1", "status"), "shipped");
  EXPECT_THAT(orders.requests().at(0).head,
              HasSubstr("Authorization: Bearer first-secret\r\nX-Site: second-secret\r\n"));

  folder.write("policy.yaml", source + ", every: 1m}}");
  ok({"policy", "set", "support/1", "policy.yaml"});
  ok({"set", "support/1", "order_id", "2"});
  EXPECT_TRUE(eventually([&] { return value("support/1", "status") == "shipped"; }));
  EXPECT_EQ(orders.requests().back().target, "/o/2");
}

TEST_F(SourcesAndPatches, TheDaemonStopsWhileARefreshWaits) {
  StandIn slow([](const auto&) { return StandIn::Reply{.is_held = true}; });
  folder.write("config.yaml",
               "sources: {s: {prefix: '', timeout: 20s, url: '" + slow.url("/") + "'}}");
  folder.write("policy.yaml", "sources: {s: {fill: {k: ''}}}");
  daemon_flags = {"--config", folder / "config.yaml"};
  restart_daemon();
  ok({"policy", "set", "c", "policy.yaml"});
  const auto waiting = start({"refresh", "c"});
  slow.wait_for_requests(1);
  stop_daemon();
  EXPECT_THAT(waiting->wait(), Not(exits(0)));
}

TEST_F(SourcesAndPatches, AMistakeInTheConfigurationShowsNoSecret) {
  variables["BROKEN"] = "hunter2\nmore";
  const std::map<std::string, std::string> mistakes = {
      {"url: 'http://hunter2@{host}/'", "the host must be written out"},
      {"url: 'http://h/', headers: {A: {key_env: hunter2}}", "must be set"},
      {"url: 'http://h/', headers: {A: {key_env: BROKEN}}", "as one word"},
      {"url: 'http://h/', headers: {A: \"hunter2\\n\"}", "one line"},
      {"url: 'http://h/'", "give a `prefix`"},
      {"url: 'http://h/', prefix: ", "prefix"}};
  for (const auto& [settings, problem] : mistakes) {
    folder.write("bad.yaml", "sources: {s: {" + settings + "}}");
    const Result result = shell("ctxvcd --config bad.yaml");
    EXPECT_THAT(result, exits(2, problem));
    EXPECT_THAT(result.err, Not(HasSubstr("hunter2")));
  }
}

TEST_F(SourcesAndPatches, APatchReachesTheConversationsThatItIsFor) {
  EXPECT_THAT(run({"set", "notices", "label", "free", "--valid-until", "31/01/2030"}),
              exits(2, "'31/01/2030' is not a date"));
  ok({"set", "notices", "label", "free", "--when", "{fact: intent, is: return}", "--valid-until",
      "2127-01-31"});
  const Result patch = ok({"get", "notices", "label"});
  EXPECT_EQ(patch["when"], R"({"fact":"intent","is":"return"})");
  EXPECT_EQ(patch["valid_until"], "2127-02-01T00:00:00Z");
  ok({"commit", "notices"},
     R"({"set":{"coupon":{"value":"5","when":{"fact":"intent","is":"buy"}}}})");
  ok({"set", "c", "intent", "buy"});
  ok({"inherit", "c", "notices"});
  EXPECT_THAT(keys_of(ok({"show", "c"}).json()["facts"]), ElementsAre("coupon", "intent"));
  ok({"set", "c", "intent", "return"});
  EXPECT_THAT(keys_of(ok({"show", "c"}).json()["facts"]), ElementsAre("intent", "label"));
}

}  // namespace
}  // namespace ctxvc::testing
