#include <fmt/core.h>

#include <fstream>

#include "base/json.h"
#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

using Import = Served;

// A line with a conversation of user messages.
std::string record(std::string_view id, const Words& texts) {
  std::string messages;
  for (const std::string& text : texts) {
    messages +=
        fmt::format(R"({}{{"role":"user","content":"{}"}})", messages.empty() ? "" : ",", text);
  }
  return fmt::format("{{\"id\":\"{}\",\"messages\":[{}]}}\n", id, messages);
}

// A line of a Claude Code session.
std::string entry(std::string_view id, std::string_view parent, std::string_view block) {
  return fmt::format(R"({{"type":"assistant","sessionId":"s","uuid":"{}","parentUuid":{},)"
                     R"("message":{{"id":"reply","role":"assistant","content":[{}]}}}})"
                     "\n",
                     id, parent, block);
}

TEST_F(Import, AddsOnlyWhatIsNew) {
  EXPECT_EQ(ok({"import", "-"}, record("a", {"1", "2"})).out,
            R"({"contexts":["a"],"messages":2,"present":0,"replaced":0,"problems":[]})"
            "\n");
  const std::string grown = record("a", {"1", "2", "3"});
  const Result again = ok({"import", "-"}, grown);
  EXPECT_EQ(again["messages"], "1");
  EXPECT_EQ(again["present"], "2");
  EXPECT_EQ(run({"export", "a"}).out, grown);
  EXPECT_EQ(ok({"log", "a"}).json()["commits"].elements().size(), 3);
}

TEST_F(Import, NamesContexts) {
  const std::string one = record("a", {"1"});
  EXPECT_EQ(ok({"import", "-", "--prefix", "old"}, one)["contexts"], R"(["old/a"])");
  EXPECT_EQ(ok({"import", "-", "--prefix", "old-"}, one)["contexts"], R"(["old-a"])");
  EXPECT_EQ(ok({"import", "-", "--context", "mine"}, one)["contexts"], R"(["mine"])");
  EXPECT_THAT(run({"import", "-", "--context", "mixed"}, one + record("b", {"2"})),
              exits(2, "standard input:2: a second conversation"));
  EXPECT_THAT(run({"show", "mixed"}), exits(4));
}

TEST_F(Import, OneBadFileAmongSeveralStopsNoOther) {
  folder.write("a.jsonl", record("a", {"1"}));
  folder.write("notes.md", "# Notes");
  folder.write("b.jsonl", record("b", {"2"}));
  const Result result = run({"import", "a.jsonl", "notes.md", "gone", "b.jsonl", "--json"});
  EXPECT_THAT(result, exits(2, "notes.md:1: no conversation found"));
  EXPECT_EQ(result["contexts"], R"(["a","b"])");
  EXPECT_THAT(each(result.json()["problems"], "file"), ElementsAre("notes.md", "gone"));
  EXPECT_THAT(run({"import", "a.jsonl", "b.jsonl", "--context", "c"}), exits(2, "one file"));
}

TEST_F(Import, ACutLineOrARefusedConversationStopsNoOther) {
  ok({"import", "-"}, record("b", {"original"}));
  folder.write("log.jsonl", record("a", {"1"}) + record("b", {"different"}) + record("c", {"3"}) +
                                record("d", {"4"}).substr(0, 30));
  const Result result = run({"import", "log.jsonl", "--json"});
  EXPECT_THAT(result, exits(2, "log.jsonl:2: "));
  EXPECT_THAT(result.err, HasSubstr("log.jsonl:4: "));
  EXPECT_EQ(result["contexts"], R"(["a","c"])");
  EXPECT_EQ(result.json()["problems"].elements().size(), 2);
  EXPECT_THAT(contents("b"), ElementsAre("original"));
}

TEST_F(Import, AReplyOverThreeLinesIsOneMessageAndALostParentIsReported) {
  folder.write("s.jsonl",
               entry("1", R"("nowhere")", R"({"type":"text","text":"Looking."})") +
                   entry("2", R"("1")", R"({"type":"tool_use","id":"p","name":"f","input":{}})") +
                   entry("3", R"("2")", R"({"type":"tool_use","id":"q","name":"g","input":{}})"));
  EXPECT_THAT(run({"import", "s.jsonl", "--context", "c"}).err, HasSubstr("s.jsonl:1: "));
  const Result exported = ok({"export", "c"});
  const auto messages = exported.json()["messages"].elements();
  ASSERT_EQ(messages.size(), 1);
  EXPECT_THAT(each(messages[0]["content"], "type"), ElementsAre("text", "tool_use", "tool_use"));
}

TEST_F(Import, RefusesWhatIsNoTranscript) {
  EXPECT_THAT(run({"import", "absent.jsonl"}), exits(2, "No such file"));
  EXPECT_THAT(run({"import", "."}), exits(2, "it is a folder"));
  EXPECT_THAT(run({"import", "-"}, ""), exits(2));
  EXPECT_THAT(run({"import", "-"}, "name,age\n"), exits(2));
  EXPECT_EQ(ok({"ls"})["contexts"], "[]");
}

TEST_F(Import, RealConversationsComeBackAndCanBeWorkedOn) {
  const auto path = real_data("conversations.jsonl");
  if (!path) GTEST_SKIP() << "CTXVC_DATA is not set";
  const Result first = ok({"import", *path});
  const Result second = ok({"import", *path});
  EXPECT_EQ(second["messages"], "0");
  EXPECT_EQ(second["present"], first["messages"]);

  size_t count = 0;
  std::ifstream file(*path);
  for (std::string line; std::getline(file, line);) {
    const json::View given(line);
    count += given["messages"].elements().size();
    ASSERT_EQ(ok({"export", given["id"].text()})["messages"],
              json::minify(given["messages"].raw()));
  }
  EXPECT_EQ(first["messages"], std::to_string(count));

  const std::string context = first.json()["contexts"].elements().at(0).text();
  const Words at_3 = contents(context, "turn:3");
  const Words at_4 = contents(context, "turn:4");
  EXPECT_EQ(ok({"checkout", context, "turn:3", "out"})["turn"], "3");
  EXPECT_EQ(shell("wc -l < out/messages.jsonl").out, fmt::format("{}\n", at_3.size()));
  const Result diff = ok({"diff", context, "turn:3", "turn:4"});
  EXPECT_EQ(each(diff.json()["messages"]["added"], "content"),
            Words(at_4.begin() + at_3.size(), at_4.end()));
  EXPECT_EQ(each(diff.json()["messages"]["added"], "role").at(0), "user");

  Words expected = contents(context);
  ok({"branch", context, "retry", "turn:3"});
  ok({"append", context, "user", expected.emplace_back("A window seat."), "-b", "retry"});
  ok({"merge", context, "retry"});
  EXPECT_EQ(contents(context), expected);
  EXPECT_EQ(ok({"verify"})["ok"], "true");
}

TEST_F(Import, ReadsCompressedFilesAndSaysWhenOneIsCut) {
  std::ofstream(folder / "a.jsonl") << record("a", {"one"});
  std::ofstream(folder / "b.jsonl") << record("b", {"two"});
  for (const std::string tool : {"gzip", "zstd"}) {
    // Appending to a compressed file gives it a second frame.
    ASSERT_THAT(shell(fmt::format("({0} <a.jsonl; {0} <b.jsonl) >all; head -c -12 all >cut", tool)),
                exits(0));
    EXPECT_EQ(ok({"import", "all", "--prefix", tool})["messages"], "2");
    EXPECT_EQ(contents(tool + "/b"), Words{"two"});
    EXPECT_THAT(run({"import", "cut", "--prefix", "cut-" + tool}), exits(2, "cut"));
    EXPECT_EQ(contents("cut-" + tool + "/a"), Words{"one"});
  }
}

}  // namespace
}  // namespace ctxvc::testing
