// Metrics, readiness, logs, `status` and `du`.
#include <filesystem>
#include <sstream>

#include "base/json.h"
#include "rpc/gateway/trace_id.h"
#include "rpc/service/exposition.h"
#include "tests/operating/operated.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Monitoring = Operated;

const std::string kTrace = "0af7651916cd43dd8448eb211c80319c";
const std::string kTraceparent = "00-" + kTrace + "-00000000000000a1-01";

TEST(Exposition, BucketsAreCumulativeAndIncludeTheirBound) {
  Histogram times;
  for (const auto time : {500ms, 501ms, 100'000ms}) times.observe(time);
  const std::string page = Exposition().histogram("t", "Help.").sample(times, R"(a="b")").take();
  EXPECT_THAT(page, ::testing::StartsWith("# HELP t Help.\n# TYPE t histogram\n"));
  EXPECT_THAT(page, HasSubstr(R"(t_bucket{a="b",le="0.25"} 0
t_bucket{a="b",le="0.5"} 1
t_bucket{a="b",le="1"} 2
)"));
  EXPECT_THAT(page, ::testing::EndsWith(R"(t_bucket{a="b",le="+Inf"} 3
t_sum{a="b"} 101.001
t_count{a="b"} 3
)"));
}

TEST(TraceIds, AreTakenOnlyIfWellFormed) {
  for (const std::string& text :
       Words{kTrace, kTraceparent, "01" + kTraceparent.substr(2) + "-more",
             "0AF76519-16CD-43DD-8448-EB211C80319C"}) {
    EXPECT_EQ(TraceId::from_text(text).hex(), kTrace) << text;
  }
  for (const std::string& text :
       Words{"", "alice", kTrace + "0", kTrace.substr(1) + "g", std::string(32, '0'),
             kTraceparent + "-more", "ff" + kTraceparent.substr(2), kTraceparent.substr(0, 54),
             "01" + kTraceparent.substr(2) + "more", "00-" + kTrace + "-0000000000000000-01"}) {
    EXPECT_TRUE(TraceId::from_text(text).empty()) << text;
  }
  EXPECT_TRUE(TraceId::from_traceparent(kTrace).empty());
}

TEST_F(Monitoring, MetricsCountEachOutcomeAndHoldNothingOfAUsers) {
  const std::string name(kPrivate);
  ok({"set", name, name, name});
  post("commit", fmt::format(R"({{"context":"{0}","remove":["{0}"]}})", name));
  EXPECT_THAT(run({"set", name, "k", "v", "--expect", "none"}), exits(3));
  EXPECT_THAT(run({"get", name, "none"}), exits(4));
  EXPECT_THAT(post(name, "{}"), answers(404));

  EXPECT_EQ(metric(R"(ctxvc_calls_total{operation="commit",outcome="ok"})"), 2);
  EXPECT_EQ(metric(R"(ctxvc_calls_total{operation="commit",outcome="conflict"})"), 1);
  EXPECT_EQ(metric(R"(ctxvc_calls_total{operation="get",outcome="not_found"})"), 1);
  EXPECT_EQ(metric(R"(ctxvc_call_duration_seconds_count{operation="commit"})"), 3);
  EXPECT_EQ(metric("ctxvc_sync_duration_seconds_count"), 2);
  for (const char* series : {"ctxvc_ready", "ctxvc_cache_bytes", "ctxvc_cache_hits_total",
                             "ctxvc_disk_bytes", "process_resident_memory_bytes"}) {
    EXPECT_GT(metric(series), 0) << series;
  }
  EXPECT_TRUE(eventually([&] { return metric("ctxvc_connections") == 1; }));
  EXPECT_THAT(metrics(), Not(HasSubstr(name)));

  restart_daemon();
  ok({"show", name});
  EXPECT_EQ(metric("ctxvc_cache_misses_total"), 1);
}

TEST_F(Monitoring, OverTcpMetricsNeedAStoreWideTokenAndReadinessNone) {
  const auto scrape = [&](const std::string& grant) {
    return remote().ask(get_request("/metrics", bearer(token_for(grant))));
  };
  EXPECT_THAT(remote().ask(get_request("/metrics")), answers(401));
  EXPECT_THAT(scrape(R"({"prefix":"t"})"), answers(403, "without a prefix"));
  const Reply reply = scrape(R"({"read_only":true})");
  EXPECT_THAT(reply, answers(200, "ctxvc_ready 1\n"));
  EXPECT_THAT(reply.head, HasSubstr("text/plain; version=0.0.4"));
  EXPECT_THAT(remote().ask(get_request("/readyz")), answers(200, "ready"));
}

TEST_F(Monitoring, JsonLogsCarryWellFormedTraceIdsAndNoOtherText) {
  start_with("log_format: json");
  const std::string header = "traceparent: " + kTraceparent + "\r\n";
  const auto commit = [&](std::string_view trace) {
    ok({"commit", "c"}, fmt::format(R"({{"append":[{{}}],"trace_id":"{}"}})", trace));
  };
  commit(kTrace);
  commit(kPrivate);
  local().ask(post_request("get", R"({"context":"c","key":"k"})", header));
  local().ask(
      post_request("show", R"({"context":"c"})", fmt::format("traceparent: {}\r\n", kPrivate)));
  const std::string tool =
      R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"history"}})";
  local().ask(fmt::format(
      "POST /mcp?context=c HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n{}\r\n{}",
      tool.size(), header, tool));

  Words calls;
  std::istringstream log(daemon->err());
  for (std::string line; std::getline(log, line);) {
    ASSERT_FALSE(json::check(line)) << line;
    const json::View entry(line);
    EXPECT_THAT(keys_of(entry), ::testing::IsSupersetOf({"time", "level", "message"}));
    if (!entry["operation"]) continue;
    const std::string trace = entry["trace_id"].text();
    EXPECT_THAT(trace, ::testing::MatchesRegex("[0-9a-f]{32}"));
    calls.push_back(fmt::format("{} {} {}", entry["operation"].text(), entry["outcome"].text(),
                                trace == kTrace ? "given" : "new"));
  }
  EXPECT_THAT(calls, ElementsAre("commit ok given", "commit ok new", "get not_found given",
                                 "show ok new", "log ok given"));
}

TEST_F(Monitoring, StatusCountsContextsAndCalls) {
  for (const char* name : {"a", "b", "c"}) ok({"set", name, "k", "v"});
  ok({"drop", "b"});
  EXPECT_THAT(run({"show", "b"}), exits(4));
  const Result status = ok({"status"});
  EXPECT_EQ(status["ready"], "true");
  EXPECT_EQ(status["contexts"], "2");
  EXPECT_EQ(status["calls"], "6");  // The `drop` also looks for contexts under the name.
  EXPECT_EQ(status["failures"], "0");
  EXPECT_THAT(run({"status"}).out, ::testing::ContainsRegex("^ready: .*Contexts +2\n"));

  stop_daemon();
  daemon.reset();
  EXPECT_THAT(run({"status"}), exits(5));
  variables.erase("CTXVC_ADDRESS");
  EXPECT_THAT(run({"status"}), exits(5, "no daemon"));
}

using Readiness = Sandbox;

TEST_F(Readiness, EndsWhileTheDiskFailsAndReturnsByItself) {
  const std::string socket = folder / "data/ctxvc.sock";
  const Process daemon({program("ctxvcd_on_faulty_disk"), folder / "data", "1", "0"}, {},
                       folder.path());
  variables["CTXVC_ADDRESS"] = "unix:" + socket;
  const auto get = [&](const char* path) { return Peer::at_socket(socket).ask(get_request(path)); };
  ASSERT_TRUE(eventually([&] { return run({"status"}).exit == 0; })) << daemon.err();

  const std::string fault = folder.write("fail-syncs", "");
  EXPECT_THAT(run({"set", "c", "k", "v"}), exits(5));
  const Result status = run({"status", "--json"});
  EXPECT_THAT(status, exits(5));
  EXPECT_THAT(status["problems"], HasSubstr("can't write to the store"));
  EXPECT_EQ(status["failures"], "1");
  EXPECT_THAT(get("/readyz"), answers(503, "read-only"));
  EXPECT_THAT(get("/healthz"), answers(200));
  EXPECT_THAT(get("/metrics"), answers(200, "\nctxvc_ready 0\n"));

  std::filesystem::remove(fault);
  EXPECT_TRUE(eventually([&] { return get("/readyz").status == 200; }));
  EXPECT_THAT(run({"status"}), exits(0));
}

TEST_F(Monitoring, DuListsTheLargestFirstWithATotal) {
  ok({"set", "t/a", "k", "v"});
  ok({"set", "t/b", "k", std::string(50'000, 'v')});
  ok({"set", "t2", "k", "v"});
  EXPECT_THAT(
      run({"du", "t"}).out,
      ::testing::MatchesRegex(" +49\\.. KiB  t/b\n +[0-9]+ B  t/a\n +49\\.. KiB  in 2 contexts\n"));
  EXPECT_THAT(each(ok({"du"}).json()["contexts"], "name"), ElementsAre("t/a", "t/b", "t2"));
}

}  // namespace
}  // namespace ctxvc::testing
