#include <fmt/core.h>

#include "base/json.h"
#include "tests/mcp/fixture.h"

namespace ctxvc::testing {
namespace {

using ::testing::StartsWith;
using ::testing::UnorderedElementsAreArray;

class Tools : public McpClient,
              public ::testing::WithParamInterface<std::tuple<Transport, Revision>> {
 protected:
  Tools() { std::tie(transport, revision) = GetParam(); }

  Words store_facts(int count, const std::string& value) {
    Words keys;
    std::string facts;
    for (int i = 0; i < count; ++i) {
      keys.push_back(fmt::format("k{:04}", i));
      facts += fmt::format(R"({}"{}":{{"value":"{}"}})", i == 0 ? "" : ",", keys.back(), value);
    }
    ok({"commit", "memory"}, R"({"set":{)" + facts + "}}");
    return keys;
  }
};

// The tools are one piece of code, so two pairs cover each transport and each revision.
INSTANTIATE_TEST_SUITE_P(, Tools,
                         ::testing::Values(std::tuple(Transport::kStdio, Revision::kHandshake),
                                           std::tuple(Transport::kHttp, Revision::kStateless)));

TEST_P(Tools, RememberAsAModelAndRecallTheSameDigits) {
  EXPECT_EQ(call("recall")["facts"], "[]");
  EXPECT_THAT(failure("recall", R"({"context":"other"})"), StartsWith("not_found"));
  call("remember", R"({"key":"price","value":{"z":1.50,"a":12345678901234567890},"reason":"why"})");
  EXPECT_EQ(call("recall", R"({"key":"price","rev":null,"context":""})")["facts"],
            R"([{"key":"price","value":{"z":1.50,"a":12345678901234567890},)"
            R"("source":"model:mcp","trust":"inferred"}])");
  EXPECT_THAT(each(call("history").json()["commits"], "message"), ElementsAre("why"));
}

TEST_P(Tools, ARetryWithItsKeyWritesOnce) {
  const std::string arguments = R"({"key":"a","value":1,"idempotency_key":"first"})";
  const std::string commit = call("remember", arguments)["commit"];
  call("remember", R"({"key":"a","value":2})");
  restart_daemon();
  const Result again = call("remember", arguments);
  EXPECT_EQ(again["commit"], commit);
  EXPECT_EQ(again["replayed"], "true");
  EXPECT_EQ(value("memory", "a"), "2");
}

TEST_P(Tools, OnlyTheOperatorGrantsMoreAuthority) {
  restrict_to({"--name", "bot"});
  ok({"set", "memory", "currency", "EUR", "--source", "user:chat"});
  const std::string arguments = R"({"key":"currency","value":"USD"})";
  EXPECT_THAT(failure("remember", arguments), HasSubstr("ask the user"));
  EXPECT_THAT(failure("remember", R"({"key":"currency","value":1,"source":"user:me"})"),
              HasSubstr("has no argument 'source'"));
  EXPECT_EQ(value("memory", "currency"), "EUR");
  configure("authority", "user");
  call("remember", arguments);
  EXPECT_EQ(ok({"get", "memory", "currency"})["source"], "user:bot");
}

TEST_P(Tools, APolicyAppliesAsOnAnyOtherPath) {
  ok({"policy", "set", "memory",
      folder.write("p.yaml", "fields: {session: {age: {type: integer}}}")});
  const Result direct = run({"set", "memory", "age", "old", "--json"});
  EXPECT_EQ(failure("remember", R"({"key":"age","value":"old"})"),
            "invalid: " + direct.json()["error"]["message"].text());
}

TEST_P(Tools, RememberTakesAnyValueItselfOrSpeltInAString) {
  for (const char* any : {"42", R"("42")", R"("")", "null", "false", "[1.50]", R"({"a":{}})"}) {
    call("remember", fmt::format(R"({{"key":"a","value":{}}})", any));
    call("remember", fmt::format(R"({{"key":"b","value":{},"json_value":true}})",
                                 json::quote(fmt::format(" {}\n", any))));
    const Result recalled = call("recall");
    for (const json::View fact : recalled.json()["facts"].elements())
      EXPECT_EQ(fact["value"].raw(), any);
  }
  call("remember", R"({"key":"c","value":[1],"json_value":true})");
  EXPECT_THAT(failure("remember", R"({"key":"a","value":"1,\"pii\":false","json_value":true})"),
              HasSubstr("with `json_value`"));
}

TEST_P(Tools, StayWithinTheirLimits) {
  ok({"set", "acme2", "secret", "walrus"});
  restrict_to({"--prefix", "acme"});
  call("remember", R"({"key":"pet","value":"walrus"})");
  EXPECT_EQ(value("acme/memory", "pet"), "walrus");
  EXPECT_THAT(failure("recall", R"({"context":"acme2"})"), StartsWith("denied"));
  EXPECT_THAT(all_parts("search", "hits", "context", R"("query":"walrus",)"),
              ElementsAre("acme/memory"));

  restrict_to({"--prefix", "acme", "--no-main"});
  call("branch", R"({"name":"work"})");
  call("remember", R"({"key":"pet","value":"seal","branch":"work"})");
  EXPECT_THAT(failure("remember", R"({"key":"pet","value":"seal"})"), StartsWith("denied"));
  EXPECT_THAT(failure("merge", R"({"branch":"work"})"), StartsWith("denied"));

  restrict_to({"--prefix", "acme", "--read-only"});
  EXPECT_THAT(each(ask("tools/list").json()["result"]["tools"], "name"),
              ElementsAre("recall", "search", "history", "diff"));
  EXPECT_THAT(failure("forget", R"({"key":"pet"})"), StartsWith("denied"));
  EXPECT_EQ(value("acme/memory", "pet"), "walrus");
}

TEST_P(Tools, TheOperatorChoosesTheDefaultContextAndBranch) {
  ok({"set", "notes", "a", "1"});
  ok({"branch", "notes", "work"});
  configure("context", "notes");
  configure("branch", "work");
  call("remember", R"({"key":"b","value":"2"})");
  EXPECT_THAT(all_parts("recall", "facts", "key"), ElementsAre("a", "b"));
  EXPECT_EQ(value("notes", "b"), "");
}

TEST_P(Tools, PagingGivesEachFactOnceWhileOthersWrite) {
  const Words keys = store_facts(1000, "v");
  EXPECT_THAT(call("recall")["note"], HasSubstr("partial"));
  int written = 0;
  const auto write_before_the_cursor = [&] {
    ok({"set", "memory", fmt::format("a{}", ++written), "v"});
  };
  EXPECT_EQ(all_parts("recall", "facts", "key", "", write_before_the_cursor), keys);
  EXPECT_THAT(failure("recall", R"({"cursor":"2"})"), HasSubstr("copy it from the last reply"));
}

TEST_P(Tools, PagingCrossesTheStoresOwnPages) {
  ok({"append", "memory", "user", "first"});
  Words keys = store_facts(50, std::string(200'000, 'x'));
  ok({"append", "memory", "user", "last"});
  EXPECT_EQ(all_parts("recall", "facts", "key"), keys);
  keys.emplace_back();  // The message.
  EXPECT_EQ(all_parts("diff", "changes", "key", R"("from":"main~2",)"), keys);
}

TEST_P(Tools, HistoryAndSearchComeInParts) {
  std::string messages = R"({"role":"user","content":"walrus"})";
  for (int i = 1; i < 1050; ++i) messages += R"(,{"role":"user","content":"seal"})";
  ok({"import", folder.write("t.json", R"({"id":"memory","messages":[)" + messages + "]}")});
  const Words keys = store_facts(25, "narwhal");
  const Words commits = each(ok({"log", "memory"}).json()["commits"], "commit");
  EXPECT_EQ(all_parts("history", "commits", "commit", R"("limit":5000,)",
                      [&] {
                        ok({"append", "memory", "user", "later"});
                      }),
            commits);
  EXPECT_THAT(all_parts("search", "hits", "key", R"("query":"narwhal",)"),
              UnorderedElementsAreArray(keys));
}

TEST_P(Tools, RecallAnswersAQuestion) {
  ok({"append", "memory", "user", "I keep two walruses."});
  EXPECT_THAT(all_parts("recall", "hits", "text", R"("query":"How many a walrus do I have?",)"),
              ::testing::ElementsAre("I keep two walruses."));
}

TEST_P(Tools, AHugeValueIsCutInAListAndCanBeReadInParts) {
  std::string text;
  while (text.size() < 60'000) text += fmt::format("€{}", text.size());
  ok({"set", "memory", "big", text});
  EXPECT_THAT(each(call("recall").json()["facts"], "value_cut"),
              ElementsAre(HasSubstr(fmt::format("of {} bytes", text.size()))));
  std::string joined;
  for (const auto& part : all_parts("recall", "facts", "value", R"("key":"big",)")) joined += part;
  EXPECT_EQ(joined, text);
}

TEST_P(Tools, StoredTextStaysData) {
  call("remember", R"({"key":"a","value":"\"}]\n{\"partial\":true} \\ud800 \ud83d\ude00 \ud800"})");
  EXPECT_THAT(all_parts("recall", "facts", "value"),
              ElementsAre("\"}]\n{\"partial\":true} \\ud800 😀 \uFFFD"));
}

TEST_P(Tools, PersonalDataIsMaskedInEveryReply) {
  call("remember", R"({"key":"home","value":"Quayside 1"})");
  call("branch", R"({"name":"work"})");
  call("remember", R"({"key":"home","value":"Quayside 2","branch":"work"})");
  ok({"set", "memory", "home", "Quayside 3", "--pii", "--source", "user:chat"});
  const Words replies = {call("recall").out,
                         call("recall", R"({"key":"home"})").out,
                         call("recall", R"({"rev":"main~1"})").out,
                         call("recall", R"({"key":"home","rev":"work"})").out,
                         call("diff", R"({"from":"main~1","to":"work"})").out,
                         call("search", R"({"query":"home"})").out,
                         call("search", R"({"query":"home","history":true})").out};
  EXPECT_THAT(replies, ::testing::Each(AllOf(HasSubstr("[masked]"), Not(HasSubstr("Quayside")))));
  EXPECT_THAT(call("history").out, Not(HasSubstr("Quayside")));
  for (const auto& [tool, arguments] : {std::pair("merge", R"({"branch":"work"})"),
                                        std::pair("remember", R"({"key":"home","value":1})")}) {
    const auto members = fmt::format(R"("name":"{}","arguments":{})", tool, arguments);
    EXPECT_THAT(ask("tools/call", members, tool).out,
                AllOf(HasSubstr("conflict"), HasSubstr("home"), Not(HasSubstr("Quayside"))));
  }
}

TEST_P(Tools, BranchCompareAndMerge) {
  call("remember", R"({"key":"plan","value":"a"})");
  call("branch", R"({"name":"work","ttl":"1h"})");
  EXPECT_THAT(failure("branch", R"({"name":"work"})"), HasSubstr("just created it, use it"));
  call("remember", R"({"key":"plan","value":"b","branch":"work"})");
  call("remember", R"({"key":"step","value":"c","branch":"work"})");
  EXPECT_THAT(all_parts("diff", "changes", "change", R"("from":"main","to":"work",)"),
              ElementsAre("changed", "added"));
  call("remember", R"({"key":"plan","value":"d"})");
  EXPECT_THAT(failure("merge", R"({"branch":"work"})"), HasSubstr("`strategy`"));
  EXPECT_THAT(failure("merge", R"({"branch":"work","strategy":"theirs"})"), StartsWith("denied"));
  call("merge", R"({"branch":"work","strategy":"rules"})");
  EXPECT_THAT(all_parts("recall", "facts", "value"), ElementsAre("d", "c"));
  call("branch", R"({"name":"work","delete":true})");
  EXPECT_THAT(all_parts("branch", "branches", "name"), ElementsAre("main"));
}

TEST_P(Tools, ATextIsForgottenAsFarAsRecallReaches) {
  ok({"append", "u/ada/gym", "user", "The locker code is 4471."});
  ok({"append", "u/bo/gym", "user", "My locker code is 4471 too."});
  restrict_to({"--prefix", "u/ada"});
  EXPECT_EQ(call("forget", R"({"text":"4471"})")["forgotten"], "true");
  EXPECT_EQ(ok({"search", "4471"})["total"], "1");
}

TEST_P(Tools, ForgettingNeedsATargetAndCanBeUndone) {
  configure("authority", "user");
  call("remember", R"({"key":"code","value":"swordfish-17"})");
  EXPECT_THAT(failure("forget"), HasSubstr("either the `key`"));
  EXPECT_THAT(failure("forget", R"({"key":"code","now":true})"), HasSubstr("no argument 'now'"));
  EXPECT_EQ(call("forget", R"({"text":"never said"})")["forgotten"], "false");
  EXPECT_EQ(call("forget", R"({"key":"code"})")["facts"], R"(["code"])");
  EXPECT_EQ(call("recall")["facts"], "[]");
  call("forget", R"({"key":"code"})");  // A retry doesn't shorten the grace period.
  ok({"restore", "memory", "code"});
  EXPECT_EQ(value("memory", "code"), "swordfish-17");
}

TEST_P(Tools, AMistakenArgumentGetsItsCure) {
  EXPECT_THAT(failure("remember", R"({"key":"a"})"), HasSubstr("`value` is missing"));
  EXPECT_THAT(failure("remember", R"({"key":"a","valeu":1})"), HasSubstr("did you mean 'value'"));
  EXPECT_THAT(failure("remember", R"({"key":5,"value":1})"), HasSubstr("must be a string"));
  EXPECT_THAT(failure("remember", R"({"key":"a","value":1,"ttl":"soon"})"), HasSubstr("'ttl'"));
  EXPECT_THAT(failure("recall", R"({"limit":0})"), HasSubstr("1 or more"));
  EXPECT_THAT(failure("branch", R"({"delete":true})"), HasSubstr("`name` is missing"));
  EXPECT_EQ(ok({"ls"})["contexts"], "[]");
}

}  // namespace
}  // namespace ctxvc::testing
