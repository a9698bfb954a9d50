// Writing and reading, with each command's flags and output.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;
using Commands = Served;

TEST_F(Commands, CommitReadsAFileAsEditorsSaveItAndFlagsWin) {
  ok({"set", "c", "draft", "x"});
  folder.write(
      "turn.json",
      "\xEF\xBB\xBF{\"context\": \"other\", \"message\": \"file\", \"author\": \"bot\",\r\n"
      R"("append": [{"role": "user", "content": "Euros."}], "remove": ["draft"],)"
      R"("set": {"currency": {"value": "EUR", "kind": "preference", "ttl": "24h"}}})"
      "\r\n");
  const Result done = ok({"commit", "c", "turn.json", "-m", "flag", "--metadata", R"({"a": 1})"});
  EXPECT_EQ(done["turn"], "1");

  const Result shown = ok({"show", "c"});
  EXPECT_EQ(shown["commit"], done["commit"]);
  EXPECT_THAT(keys_of(shown.json()["facts"]), ElementsAre("currency"));
  EXPECT_EQ(shown["deprecated"], "{}");
  EXPECT_EQ(shown["messages"], R"([{"role":"user","content":"Euros."}])");
  EXPECT_EQ(ok({"show", "c"}).out, shown.out);

  const Result log = ok({"log", "c"});
  EXPECT_THAT(each(log.json()["commits"], "author"), ElementsAre("bot", "tester"));
  EXPECT_THAT(each(log.json()["commits"], "message"), ElementsAre("flag", ""));
  EXPECT_EQ(log.json()["commits"].elements()[0]["metadata"].raw(), R"({"a":1})");
  EXPECT_THAT(run({"show", "other"}), exits(4));
}

TEST_F(Commands, JsonHasEveryPromisedMemberEvenWhenEmpty) {
  EXPECT_EQ(ok({"ls"})["contexts"], "[]");
  ok({"commit", "c"}, R"({"next_turn": true})");
  const Result shown = ok({"show", "c"});
  for (const char* list : {"parents", "messages"}) EXPECT_EQ(shown[list], "[]") << list;
  EXPECT_EQ(shown["facts"], "{}");
  const Result diff = ok({"diff", "c", "main"});
  for (const char* map : {"added", "removed", "changed"}) EXPECT_EQ(diff[map], "{}") << map;
  for (const char* list : {"added", "removed"})
    EXPECT_EQ(diff.json()["messages"][list].raw(), "[]");
  EXPECT_EQ(run({"export", "c"}).out, "{\"id\":\"c\",\"messages\":[]}\n");
  EXPECT_THAT(keys_of(ok({"log", "c"}).json()["commits"].elements().at(0)),
              ::testing::IsSupersetOf({"commit", "parents", "turn", "time", "author", "message"}));
  EXPECT_EQ(ok({"log", "c", "-n", "0"})["commits"], "[]");
}

TEST_F(Commands, SetTakesEveryAttribute) {
  ok({"set", "c", "origin", "v"});
  ASSERT_THAT(
      shell("ctxvc set c k -5 --json-value --kind preference --layer Task --pii "
            "--source web:page --trust inferred --confidence 0.5 --priority -2 --span [3,9] "
            "--observed-at 2020-01-01T01:00:00+01:00 --ttl 1h --derived-from origin"),
      exits(0));
  const Result fact = ok({"get", "c", "k"});
  const Variables expected = {{"value", "-5"},
                              {"kind", "preference"},
                              {"layer", "task"},
                              {"pii", "true"},
                              {"source", "web:page"},
                              {"trust", "inferred"},
                              {"confidence", "0.5"},
                              {"priority", "-2"},
                              {"observed_at", "2020-01-01T00:00:00Z"},
                              {"span", "[3,9]"},
                              {"derived_from", R"(["origin"])"}};
  for (const auto& [name, text] : expected) EXPECT_EQ(fact[name], text) << name;
  EXPECT_NE(fact["valid_until"], "");

  ok({"set", "c", "k", "- a bullet"});
  EXPECT_EQ(run({"get", "c", "k"}).out, "- a bullet\n");
  EXPECT_EQ(ok({"get", "c", "k"})["pii"], "true");
  ok({"set", "c", "k", "v", "--no-pii"});
  EXPECT_EQ(ok({"get", "c", "k"})["pii"], "false");
}

TEST_F(Commands, WhatIsNotThereExitsWith4) {
  ok({"set", "c", "k", "v"});
  for (const Words& words : std::vector<Words>{{"show", "x"},
                                               {"show", "c", "x"},
                                               {"show", "c", "main~9"},
                                               {"get", "c", "x"},
                                               {"unset", "c", "x"},
                                               {"log", "x", "-n", "0"},
                                               {"set", "c", "k", "v", "-b", "x"},
                                               {"merge", "c", "x"},
                                               {"checkout", "c", "x", "out"},
                                               {"verify", "x"},
                                               {"drop", "x"}}) {
    EXPECT_THAT(run(words), exits(4, "ctxvc: ")) << ::testing::PrintToString(words);
  }
  EXPECT_FALSE(fs::exists(folder / "out"));
  EXPECT_EQ(run({"get", "c", "x", "--json"}).json()["error"]["code"].text(), "not_found");
}

TEST_F(Commands, ShowSinceHasOnlyWhatIsNew) {
  const std::string held = ok({"append", "c", "user", "old"})["commit"];
  ok({"append", "c", "assistant", "new"});
  EXPECT_THAT(each(ok({"show", "c", "--since", held}).json()["messages"], "content"),
              ElementsAre("new"));
}

TEST_F(Commands, NotesLeaveTheCommitAlone) {
  const std::string head = ok({"set", "c", "k", "v"})["commit"];
  variables["CTXVC_AUTHOR"] = "judge";
  ok({"note", "c", "main", R"({"score": 1.50})"});
  const Result listed = ok({"note", "c", head});
  EXPECT_THAT(each(listed.json()["notes"], "author"), ElementsAre("judge"));
  EXPECT_THAT(run({"note", "c", head}).out, HasSubstr(R"({"score":1.50})"));
  EXPECT_EQ(ok({"show", "c"})["commit"], head);
}

TEST_F(Commands, PeopleGetAChatATableAndADiff) {
  ok({"set", "c", "seat", "14C"});
  ok({"commit", "c"},
     R"({"append": [{"role": "user", "content": "Aisle?"}], "set": {"seat": {"value": "2A"}}})");
  const std::string shown = run({"show", "c"}).out;
  EXPECT_THAT(shown, HasSubstr("\nuser\n  Aisle?\n"));
  EXPECT_THAT(shown, HasSubstr("seat  \"2A\"   1.00    fact  verified  api:app\n"));
  EXPECT_THAT(run({"diff", "c", "main~1"}).out,
              ::testing::MatchesRegex("- seat = \"14C\".*\\+ seat = \"2A\".*\\+ user\n.*"));
  EXPECT_THAT(run({"diff", "c", "main~1", "--color=always"}).out, HasSubstr("\x1b[32m+ seat"));
}

TEST_F(Commands, NoStoredControlCharacterIsPrintedRaw) {
  const std::string odd = "x\x1b[2J\r\a\x7f\u009b\u202e\u202c";
  ok({"set", odd, odd, odd, "-m", odd, "--author", odd, "--source", "user:" + odd});
  ok({"append", odd, odd, odd});
  ok({"branch", odd, odd});
  ok({"tag", odd, "t" + odd});
  ok({"set", odd, odd, "ours" + odd, "--force"});
  ok({"set", odd, odd, "theirs" + odd, "--force", "-b", odd});
  for (const Words& words : std::vector<Words>{{"ls"},
                                               {"show", odd},
                                               {"get", odd, odd},
                                               {"get", odd, "no" + odd},
                                               {"log", odd, "--all", "--graph"},
                                               {"log", odd, "--oneline"},
                                               {"diff", odd, "main~2"},
                                               {"branch", odd},
                                               {"tag", odd},
                                               {"merge", odd, odd},
                                               {"drop", odd}}) {
    const Result result = run(words);
    const std::string printed = result.out + result.err;
    EXPECT_THAT(printed, HasSubstr("\\x1b[2J")) << words[0];
    EXPECT_TRUE(std::ranges::all_of(printed, [](char c) { return c == '\n' || std::isprint(c); }))
        << result;
  }
}

TEST_F(Commands, CheckoutWritesPrivateFilesAndReplacesOnlyItsOwn) {
  ok({"append", "c", "user", "first"});
  ok({"set", "c", "../escape", "kept inside"});
  EXPECT_EQ(ok({"checkout", "c", "main", "a/out"})["turn"], "1");
  EXPECT_THAT(read_file(folder / "a/out/facts.json"), HasSubstr("kept inside"));
  EXPECT_EQ(read_file(folder / "a/out/messages.jsonl"),
            "{\"role\":\"user\",\"content\":\"first\"}\n");
  EXPECT_EQ(shell("find a -perm /077; ls a").out, "out\n");

  ok({"checkout", "c", "main~1", "a/out"});
  EXPECT_EQ(read_file(folder / "a/out/facts.json"), "{}\n");

  folder.write("a/out/facts.json", "my edit");
  EXPECT_THAT(run({"checkout", "c", "main", "a/out"}), exits(2, "facts.json"));
  EXPECT_EQ(read_file(folder / "a/out/facts.json"), "my edit");
  EXPECT_THAT(run({"checkout", "c", "main", "a"}), exits(2, "new or empty folder"));
  EXPECT_THAT(run({"checkout", "c", "main", "a/out/facts.json"}), exits(2, "not a folder"));
}

TEST_F(Commands, WatchMissesNothingAcrossARestart) {
  const std::string first = ok({"append", "c", "user", "1"})["commit"];
  const std::string second = ok({"append", "c", "user", "2"})["commit"];
  EXPECT_EQ(ok({"watch", "c", "--since", first, "-n", "1"})["commit"], second);

  const auto watch = start({"watch", "c", "-n", "3", "--json"});
  ASSERT_TRUE(eventually([&] { return watch->err().find("watching") != std::string::npos; }));
  const std::string third = ok({"append", "c", "user", "3"})["commit"];
  ASSERT_TRUE(eventually([&] { return watch->out().find(third) != std::string::npos; }));
  restart_daemon();
  const std::string fourth = ok({"append", "c", "user", "4"})["commit"];
  const std::string event = R"({"event":"commit","commit":")";
  ASSERT_TRUE(eventually([&] { return watch->out().find(event + fourth) != std::string::npos; }));
  ok({"drop", "c"});
  const Result result = watch->wait();
  EXPECT_THAT(result, exits(0));
  EXPECT_THAT(result.out, ::testing::StartsWith(event + third));
  EXPECT_THAT(result.out, ::testing::EndsWith("{\"event\":\"dropped\"}\n"));
}

TEST_F(Commands, WatchPrintsNoneOfUnicodesLineBreaks) {
  const std::string first = ok({"append", "c", "user", "1"})["commit"];
  ok({"append", "c", "user", "2", "-m", "a\u2028b\u2029c\u0085d é", "--metadata",
      "{\t\"a\":\r\n1}"});
  EXPECT_THAT(ok({"watch", "c", "--since", first, "-n", "1"}).out,
              AllOf(HasSubstr(R"("a\u2028b\u2029c\u0085d é")"), HasSubstr(R"({"a":1})")));
}

TEST_F(Commands, AClosedPipeIsQuietAndAFailedWriteIsNot) {
  ok({"commit", "c"}, fmt::format(R"({{"append":[{{"content":"{:x<1000000}"}}]}})", ""));
  const Result piped = shell("ctxvc show c | head -c 6");
  EXPECT_EQ(piped.exit, 0);
  EXPECT_EQ(piped.out + piped.err, "commit");
  EXPECT_THAT(shell("ctxvc export c > /dev/full"), exits(1, "No space left"));
  EXPECT_THAT(shell("ctxvc export c >&-"), exits(1, "standard output"));
}

}  // namespace
}  // namespace ctxvc::testing
