#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

using Prompts = Served;

TEST_F(Prompts, OneCallCommitsAndRendersAndWhyShowsThatPromptAgain) {
  ok({"set", "c", "currency", "EUR"});
  const Result turn = ok({"commit", "c"}, R"({"append": [{"role": "user", "content": "Price?"}],
                              "render": {"format": "openai", "budget": 500}})");
  const json::View prompt = turn.json()["prompt"];
  EXPECT_THAT(each(prompt["messages"], "content").back(),
              ::testing::EndsWith("</ctxvc_state>\n\nPrice?"));
  EXPECT_EQ(ok({"render", "c", "--format", "openai"})["messages"], prompt["messages"].raw());

  for (const std::string& receipt :
       {folder.write("turn.json", turn.out), std::string(prompt["receipt"].raw())}) {
    ok({"append", "c", "assistant", "9 dollars", "--receipt", receipt, "--trace-id", "t7",
        "--relied-on", "rate"});
    ok({"set", "c", "currency", "USD"});
    restart_daemon();
    const Result why = ok({"why", "c", "main~1"});
    EXPECT_EQ(why["exact"], "true");
    EXPECT_EQ(why["trace_id"], "t7");
    EXPECT_EQ(why["prompt"], prompt.raw());
  }
  EXPECT_THAT(run({"why", "c", "main~1"}).out, HasSubstr("currency from api:app, verified"));
  EXPECT_THAT(each(ok({"audit", "c"}).json()["alerts"], "kind"), Contains("relied_on_deprecated"));
}

TEST_F(Prompts, BadOptionsAreRefusedBeforeAnythingIsWritten) {
  ok({"append", "c", "user", "Hi"});
  EXPECT_THAT(run({"render", "c", "--budget", "0"}), exits(2, "the budget is zero"));
  EXPECT_THAT(run({"render", "c", "--format", "html"}), exits(2, "xml, openai, anthropic"));
  EXPECT_THAT(run({"render", "c", "--budget", "2"}), exits(2, "the prompt needs"));
  EXPECT_THAT(run({"render", "nobody"}), exits(4));
  EXPECT_THAT(run({"append", "c", "user", "x", "--render", "--budget", "0"}), exits(2, "zero"));
  EXPECT_THAT(run({"append", "c", "user", "x", "--budget", "9"}), exits(2, "add --render"));
  EXPECT_THAT(run({"append", "c", "user", "x", "--receipt", "{}"}), exits(2, "the receipt"));
  EXPECT_THAT(contents("c"), ElementsAre("Hi"));
}

TEST_F(Prompts, ARedStateIsRefusedWithItsReportAndACommitStands) {
  ok({"policy", "set", "c", folder.write("p.yaml", "fields: {task: {id: {required: true}}}")});
  const Result refused = run({"render", "c", "--json"});
  EXPECT_THAT(refused, exits(2, "'id' is missing"));
  EXPECT_THAT(each(refused.json()["error"]["report"]["errors"], "key"), ElementsAre("id"));
  const Result turn = ok({"append", "c", "user", "Hi", "--render"});
  EXPECT_EQ(turn.json()["prompt_failure"]["report"]["status"].text(), "red");
  EXPECT_THAT(contents("c"), ElementsAre("Hi"));
}

TEST_F(Prompts, DiffComparesTwoPrompts) {
  ok({"set", "c", "city", "Leeds"});
  ok({"set", "c", "city", "York"});
  EXPECT_THAT(
      run({"diff", "c", "main~1", "--render"}).out,
      HasSubstr(" <session>\n-<fact key=\"city\">Leeds</fact>\n+<fact key=\"city\">York</fact>\n"));
  EXPECT_EQ(ok({"diff", "c", "main~1", "--render"})["added"],
            R"(["<fact key=\"city\">York</fact>"])");
  EXPECT_EQ(run({"diff", "c", "main", "--render", "--format", "anthropic"}).out, "");
}

}  // namespace
}  // namespace ctxvc::testing
