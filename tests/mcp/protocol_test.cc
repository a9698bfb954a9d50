#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "base/json_writer.h"
#include "tests/mcp/fixture.h"

namespace ctxvc::testing {
namespace {

std::string error_code(std::string_view answer) {
  return std::string(json::View(answer)["error"]["code"].raw());
}

Words lines_in(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// "ID CODE" for each answer to a batch. A result has no code.
Words outcomes_in(std::string_view batch) {
  Words outcomes;
  for (const json::View answer : json::View(batch).elements())
    outcomes.push_back(fmt::format("{} {}", answer["id"].raw(), error_code(answer.raw())));
  return outcomes;
}

constexpr const char* kNotification = R"({"jsonrpc":"2.0","method":"notifications/initialized"})";

std::string remember_line(int number) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{0},"method":"tools/call",)"
                     R"("params":{{"name":"remember","arguments":{{"key":"n","value":{0}}}}}}})"
                     "\n",
                     number);
}

class Protocol : public McpClient, public ::testing::WithParamInterface<Transport> {
 protected:
  Protocol() { transport = GetParam(); }

  // As a client of 2025-03-26 sends it, with no header for the version.
  Result send_batch(const Words& messages) const {
    std::string batch = json::Array::of_raw(messages).json();
    std::erase(batch, '\n');
    return transport == Transport::kHttp ? post(batch) : run({"mcp"}, batch);
  }
};

INSTANTIATE_TEST_SUITE_P(, Protocol, ::testing::Values(Transport::kStdio, Transport::kHttp));

TEST_P(Protocol, TheHandshakeSettlesOnAVersion) {
  for (const auto& [wanted, given] :
       {std::pair("2025-11-25", "2025-11-25"), std::pair("2025-06-18", "2025-06-18"),
        std::pair("2099-01-01", "2025-11-25")}) {
    const Result answer = ask("initialize", fmt::format(R"("protocolVersion":"{}")", wanted));
    EXPECT_EQ(answer.json()["result"]["protocolVersion"].text(), given);
    EXPECT_EQ(answer.json()["result"]["serverInfo"]["name"].text(), "ctxvc");
  }
  EXPECT_EQ(ask("ping")["result"], "{}");
  EXPECT_THAT(keys_of(ask("tools/list").json()["result"]), ElementsAre("tools"));
  EXPECT_EQ(error_code(ask("resources/list").out), "-32601");
}

TEST_P(Protocol, TheStatelessRevisionNeedsNoHandshake) {
  revision = Revision::kStateless;
  EXPECT_THAT(ask("server/discover")["result"], HasSubstr(R"("supportedVersions":["2026-07-28")"));
  const Result list = ask("tools/list");
  EXPECT_THAT(keys_of(list.json()["result"]),
              ElementsAre("tools", "ttlMs", "cacheScope", "resultType", "_meta"));
  EXPECT_THAT(
      each(list.json()["result"]["tools"], "name"),
      ElementsAre("recall", "search", "history", "diff", "remember", "branch", "merge", "forget"));
  EXPECT_EQ(error_code(ask("initialize").out), "-32601");
}

TEST_P(Protocol, EachRevisionCallsTools) {
  for (const Revision chosen : {Revision::kHandshake, Revision::kStateless}) {
    revision = chosen;
    const Result written = call("remember", R"({"key":"a","value":1})");
    EXPECT_EQ(call("recall")["commit"], written["commit"]);
    const Result unknown = ask("tools/call", R"("name":"recal")", "recal");
    EXPECT_EQ(error_code(unknown.out), "-32602");
    EXPECT_THAT(unknown.out, HasSubstr("did you mean 'recall'"));
  }
}

TEST_P(Protocol, ABatchRunsInOrderAndAnswersEachRequest) {
  Words messages = {remember_line(1),
                    kNotification,
                    "5",
                    "[]",
                    request("resources/list"),
                    request("initialize", R"("protocolVersion":"2025-03-26")"),
                    remember_line(2),
                    request("tools/call", R"("name":"recall")")};
  revision = Revision::kStateless;
  messages.push_back(request("tools/list"));
  const Result answers = send_batch(messages);
  ASSERT_THAT(outcomes_in(answers.out), ElementsAre("1 ", "null -32600", "null -32600", "7 -32601",
                                                    "7 -32600", "2 ", "7 ", "7 -32600"));
  EXPECT_THAT(answers.out, HasSubstr(R"("key":"n","value":2,)"));
  EXPECT_EQ(lines_in(answers.out).size(), 1);
  EXPECT_EQ(send_batch({kNotification, kNotification}).out, "");
}

TEST_P(Protocol, ABatchPastALimitRunsNothing) {
  const std::string padding = request("ping", R"("a":")" + std::string(4 << 20, 'x') + '"');
  for (const Words& batch :
       {Words(), Words(101, remember_line(1)), Words{remember_line(1), padding}})
    EXPECT_THAT(send_batch(batch).out, HasSubstr("1 to 100 messages, in at most 4 MiB"));
  EXPECT_EQ(ok({"ls"})["contexts"], "[]");
  EXPECT_EQ(outcomes_in(send_batch(Words(100, remember_line(1))).out), Words(100, "1 "));
}

using Http = McpClient;

TEST_F(Http, TheRevisionsThatHaveNoBatchesGetNone) {
  const std::string batch = "[" + request("ping") + "]";
  for (const auto& [version, status] :
       {std::pair("2025-03-26", 200), std::pair("2025-06-18", 400), std::pair("2026-07-28", 400),
        std::pair("1999-01-01", 400)}) {
    EXPECT_EQ(post(batch, {fmt::format("MCP-Protocol-Version: {}", version)}).exit, status)
        << version;
  }
  EXPECT_EQ(post(fmt::format("[{}]", kNotification)).exit, 202);
}

TEST_F(Http, HeadersMustAgreeWithTheBody) {
  const auto outcome = [&](const std::string& body, const Words& headers) {
    const Result answer = post(body, headers);
    return fmt::format("{} {}", answer.exit, error_code(answer.out));
  };
  const std::string version = "MCP-Protocol-Version: 2026-07-28";
  const std::string method = "Mcp-Method: tools/call";
  EXPECT_EQ(outcome(request("ping"), {"MCP-Protocol-Version: 1999-01-01"}), "400 -32022");
  EXPECT_EQ(outcome(request("ping"), {version}), "400 -32602");
  revision = Revision::kStateless;
  const std::string body = request("tools/call", R"("name":"recall")");
  EXPECT_EQ(outcome(body, {method, "Mcp-Name: recall"}), "400 -32020");
  EXPECT_EQ(outcome(body, {version, "Mcp-Name: recall"}), "400 -32020");
  EXPECT_EQ(outcome(body, {version, method, "Mcp-Name: forget"}), "400 -32020");
  EXPECT_EQ(outcome(body, {version, method, "Mcp-Name: =?base64?cmVjYWxs?="}), "200 ");
  EXPECT_EQ(outcome(request("ping"), {version, "Mcp-Method: ping"}), "404 -32601");
  EXPECT_EQ(outcome("{", {}), "400 -32700");
  EXPECT_EQ(post(R"({"jsonrpc":"2.0","method":"notifications/initialized"})").exit, 202);
  EXPECT_EQ(post(body, {"Origin: http://other.example"}).exit, 403);
}

TEST_F(Http, TheUrlGrantsNoMoreThanTheToken) {
  restrict_to({"--authority", "api"});
  for (const auto& [query, status] :
       {std::pair("authority=api", 200), std::pair("authority=user", 403),
        std::pair("authority=root", 400), std::pair("context=", 400), std::pair("prefix=a", 400)}) {
    target = fmt::format("/mcp?{}", query);
    EXPECT_EQ(post(request("ping")).exit, status) << query;
  }
}

using Stdio = McpClient;

TEST_F(Stdio, BadLinesGetErrorsAndEndNothing) {
  const std::string input =
      "\xEF\xBB\xBF" + request("ping") + "\r\n\n  \r\nnot json\n\xFF\n[]\n" +
      std::string(61 << 20, 'x') + "\n" + R"({"jsonrpc":"2.0","id":{},"method":"ping"})" + "\n" +
      R"({"jsonrpc":"2.0","method":"notifications/cancelled"})" + "\n" +
      R"({"jsonrpc":"2.0","id":1,"result":{}})" + "\n" +
      request("tools/list", R"("_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01",)"
                            R"("io.modelcontextprotocol/clientCapabilities":{}})") +
      "\n" + request("ping");
  const Result result = run({"mcp"}, input);
  EXPECT_THAT(result, exits(0));
  Words codes;
  for (const std::string& line : lines_in(result.out)) codes.push_back(error_code(line));
  EXPECT_THAT(codes,
              ElementsAre("", "-32700", "-32700", "-32600", "-32600", "-32600", "-32022", ""));
}

TEST_F(Stdio, AnswersAllThatIsPendingInOrder) {
  std::string input;
  for (int i = 1; i <= 50; ++i) input += remember_line(i);
  const Words answers = lines_in(run({"mcp"}, input).out);
  ASSERT_EQ(answers.size(), 50);
  EXPECT_EQ(json::View(answers.back())["id"].raw(), "50");
  EXPECT_EQ(value("memory", "n"), "50");
}

TEST_F(Stdio, OutlivesARestartOfTheDaemon) {
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), S_IRWXU), 0);
  Process relay({"bash", "-c", "exec ctxvc mcp < pipe"}, variables, folder.path());
  std::ofstream pipe(folder / "pipe");
  pipe << remember_line(1) << std::flush;
  ASSERT_TRUE(eventually([&] { return !relay.out().empty(); }));
  stop_daemon();
  pipe << remember_line(2) << std::flush;
  ASSERT_TRUE(eventually([&] { return relay.err().find("waiting") != std::string::npos; }));
  relay.signal(SIGTERM);
  start_daemon();
  EXPECT_EQ(lines_in(relay.wait().out).size(), 2);
  EXPECT_EQ(value("memory", "n"), "2");
}

TEST_F(Stdio, WithTheDaemonGoneEachRequestGetsAnError) {
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), S_IRWXU), 0);
  Process relay({"bash", "-c", "exec ctxvc mcp < pipe"}, variables, folder.path());
  std::ofstream pipe(folder / "pipe");
  pipe << remember_line(1) << std::flush;
  ASSERT_TRUE(eventually([&] { return !relay.out().empty(); }));
  stop_daemon();
  pipe << fmt::format("[{0},{1},{0}]\n[{1}]\nnot json\n{0}\n", request("ping"), kNotification);
  pipe.close();
  const Words answers = lines_in(relay.wait().out);
  start_daemon();
  ASSERT_EQ(answers.size(), 3);
  EXPECT_THAT(outcomes_in(answers[1]), ElementsAre("7 -32603", "7 -32603"));
  EXPECT_EQ(error_code(answers[2]), "-32603");
}

TEST_F(Stdio, WritesToTheBranchOfATry) {
  ok({"set", "notes", "a", "1"});
  folder.write("line", remember_line(1));
  const Result tried = run({"try", "notes", "--", "bash", "-c", "ctxvc mcp < line; exit 1"});
  EXPECT_THAT(tried.out, HasSubstr(R"("isError":false)"));
  EXPECT_EQ(value("notes", "n"), "");
  EXPECT_THAT(each(ok({"ls"}).json()["contexts"], "name"), ElementsAre("notes"));
}

using NoDaemon = Sandbox;

TEST_F(NoDaemon, StartsTheDefaultOneAndSaysSoOnStandardError) {
  const Result result = run({"mcp"}, remember_line(1));
  EXPECT_THAT(run({"stop"}), exits(0));
  EXPECT_THAT(result, exits(0, "started a daemon"));
  EXPECT_EQ(result.json()["result"]["isError"].raw(), "false");
}

TEST_F(NoDaemon, RefusesBadSettingsAtOnce) {
  EXPECT_THAT(run({"mcp", "--authority", "root"}), exits(2, "--authority"));
  EXPECT_THAT(run({"mcp", "--prefix", ""}), exits(2, "--prefix is empty"));
  EXPECT_THAT(run({"mcp", "--address", "unix:" + folder / "none"}), exits(5));
}

}  // namespace
}  // namespace ctxvc::testing
