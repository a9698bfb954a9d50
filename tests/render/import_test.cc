#include <regex>
#include <sstream>

#include "engine/database/database.h"
#include "tests/render/checks.h"

namespace ctxvc::testing {

namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

// From a file's text to the prompt.
class Imports : public RenderTest, public transcript::Sink {
 protected:
  void on_run(transcript::Run run) override {
    if (as_old_release_) run.events.clear();
    added_ += database()
                  .import_messages({kContext,
                                    run.position,
                                    {run.messages.begin(), run.messages.end()},
                                    "",
                                    run.times,
                                    run.events})
                  .added;
  }
  void on_problem(const transcript::Problem& problem) override {
    problems_.push_back(problem.message);
  }
  void on_progress(uint64_t /*bytes_read*/) override {}

  size_t import(const Strings& lines) {
    std::string text;
    for (std::string line : lines) {
      std::ranges::replace(line, '\n', ' ');
      text += line + "\n";
    }
    std::istringstream input(text);
    added_ = 0;
    transcript::read(input, "file", *this);
    return added_;
  }

  // Imports ever more of the file, and then all of it again.
  void import_as_it_grows(const Strings& lines, size_t first = 1) {
    for (size_t end = first; end <= lines.size(); ++end)
      import({lines.begin(), lines.begin() + static_cast<ptrdiff_t>(end)});
    const CommitId head = read().commit;
    EXPECT_EQ(import(lines), 0);
    EXPECT_EQ(read().commit, head);
  }

  std::string talk(std::string_view rev = "") {
    std::string text = std::get<Prompt>(database().render(kContext, rev, {})).text;
    return std::regex_replace(text, std::regex("<[^/>][^>]*>|</[^>]*>"), "");
  }

  static std::string claude(std::string_view uuid, std::string_view parent, std::string_view role,
                            std::string_view text) {
    return fmt::format(
        R"({{"type":"{}","uuid":"{}","parentUuid":{},"sessionId":"s","message":{}}})", role, uuid,
        parent.empty() ? "null" : json::quote(parent), said(role, text));
  }

  const Strings claude_session_ = {
      claude("1", "", "user", "red"),
      claude("2", "1", "assistant", "ok"),
      R"({"type":"attachment","uuid":"3","parentUuid":"2","sessionId":"s","attachment":{"type":"queued_command","prompt":"typed"}})",
      claude("4", "3", "assistant", "noted"),
      claude("5", "4", "user", "green"),
      claude("6", "5", "assistant", "done"),
      claude("7", "4", "user", "blue")};
  bool as_old_release_ = false;
  size_t added_ = 0;
  Strings problems_;
};

TEST_F(Imports, ClaudeCodeKeepsTypedPromptsAndLeavesRewindsOnABranch) {
  import_as_it_grows(claude_session_);
  EXPECT_EQ(talk(), "red\nok\ntyped\nnoted\nblue\n");
  EXPECT_EQ(talk("abandoned-1"), "red\nok\ntyped\nnoted\ngreen\ndone\n");
  Strings more = claude_session_;
  more.push_back(claude("8", "6", "user", "back"));
  import(more);
  EXPECT_EQ(talk(), "red\nok\ntyped\nnoted\ngreen\ndone\nback\n");
  more.push_back(claude("9", "", "user", "anew"));
  import(more);
  EXPECT_EQ(talk(), "anew\n");
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Imports, WhatAnEarlierReleaseImportedIsNotDoubled) {
  as_old_release_ = true;
  EXPECT_EQ(import(claude_session_), 6);
  as_old_release_ = false;
  EXPECT_EQ(import(claude_session_), 0);
  EXPECT_EQ(read().messages.size(), 6);
}

TEST_F(Imports, CodexRollsBackTheUsersTurns) {
  const auto item = [](std::string_view role, std::string_view text) {
    return fmt::format(
        R"({{"type":"response_item","payload":{{"type":"message","role":"{}","content":[{{"type":"input_text","text":"{}"}}]}}}})",
        role, text);
  };
  const std::string back =
      R"({"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}})";
  import_as_it_grows(
      {item("user", "a"), R"({"type":"turn_context","payload":{"model":"m"}})", item("user", "b"),
       item("user", "<turn_aborted>"), back, item("user", "c"), item("assistant", "d"), back,
       R"({"type":"compacted","payload":{"message":"summary"}})", item("user", "e"),
       R"({"type":"compacted","payload":{"message":"more"}})", item("user", "f"), back});
  EXPECT_EQ(talk(), "a\nsummary\ne\nmore\n");
  EXPECT_EQ(read().settings, R"({"model":"m"})");
}

TEST_F(Imports, ARequestsShortFormsAreRead) {
  import({R"({"model":"m","instructions":"Be kind","input":"hi"})"});
  EXPECT_EQ(talk(), "Be kind\nhi\n");
  database().drop(kContext);
  import({R"({"contents":[{"parts":[{"text":"hi"}]}],"inferenceConfig":{"maxTokens":9}})"});
  EXPECT_EQ(talk(), "hi\n");
  EXPECT_EQ(prompt(Format::kAnthropic).settings, R"({"max_tokens":9})");
  EXPECT_THAT(problems_, IsEmpty());
}

TEST_F(Imports, GeminiCliLinesAreUpdatedAndRewound) {
  const std::string call =
      R"({"id":"2","timestamp":"2026-01-01T00:00:00Z","type":"gemini","content":"look")";
  import_as_it_grows(
      {R"({"sessionId":"s","projectHash":"p"})", R"({"id":"1","type":"user","content":"a"})",
       call + "}",
       call +
           R"(,"toolCalls":[{"id":"c","name":"ls","args":{},"result":[{"functionResponse":{"response":{"output":"b"}}}]}]})",
       R"({"id":"3","type":"user","content":"wrong"})", R"({"$rewindTo":"3"})",
       R"({"$set":{"lastUpdated":"t"}})", R"({"id":"4","type":"user","content":"c"})"},
      2);
  EXPECT_EQ(talk(), "a\nlook\n{}\nb\nc\n");
  EXPECT_THAT(problems_, IsEmpty());
}

TEST_F(Imports, ChatGptsTreeEndsAtItsCurrentNode) {
  const auto node = [](int id, int parent, std::string_view role, std::string_view text,
                       std::string_view to = "all") {
    return fmt::format(
        R"("{0}":{{"parent":"{1}","message":{{"author":{{"role":"{2}"}},"create_time":170000000{0}.5,"recipient":"{4}",)"
        R"("content":{{"content_type":"text","parts":["{3}"]}}}}}})",
        id, parent, role, text, to);
  };
  const std::string nodes = R"("0":{"parent":null,"message":null},)" +
                            node(5, 1, "assistant", "again") + "," + node(1, 0, "user", "sum") +
                            "," + node(2, 1, "assistant", "1+1", "python") + "," +
                            node(3, 2, "tool", "2") + "," + node(4, 3, "assistant", "two");
  import_as_it_grows({R"([{"id":"c","current_node":"4","mapping":{)" + nodes + "}}]"});
  EXPECT_EQ(talk(), "sum\n1+1\n2\ntwo\n");
  EXPECT_THAT(prompt().text, HasSubstr(R"(<tool_result name="python">2)"));
  import({R"([{"id":"c","current_node":"6","mapping":{)" + nodes + "," +
          node(6, 5, "user", "more") + "}}]"});
  EXPECT_EQ(talk(), "sum\nagain\nmore\n");
}

TEST_F(Imports, ClaudeAisExportKeepsToolsAndFiles) {
  import(
      {R"([{"uuid":"c","chat_messages":[{"uuid":"1","sender":"human","text":"a","created_at":"2025-01-01T00:00:00.5Z",
      "attachments":[{"file_name":"n.txt","extracted_content":"notes"}]},{"uuid":"2","sender":"assistant","text":"junk","content":[
      {"type":"tool_use","name":"find","input":{},"start_timestamp":"t"},{"type":"tool_result","name":"find","content":[{"type":"text","text":"b"}]},
      {"type":"text","text":"c","flags":null}]}]}])"});
  EXPECT_EQ(talk(), "notes\na\n{}\nb\nc\n");
  EXPECT_THAT(whole(prompt(Format::kAnthropic)), Not(::testing::ContainsRegex("timestamp|flags")));
  EXPECT_THAT(problems_, IsEmpty());
}

TEST_F(Imports, CommitsTakeTheTranscriptsTimesInOrder) {
  use_policy("render: {budget: 900}");
  const auto at = [](std::string_view time) {
    return fmt::format(R"({{"role":"user","content":"x","timestamp":{}}})", time);
  };
  import({fmt::format(
      R"({{"model":"m","tools":[{{"name":"look"}}],"system":"s","messages":[{},{},{},{},{}]}})",
      at(R"("2025-06-14T12:00:00+02:00")"), at(R"("2025-06-13 10:00:00")"), at("1750068000000"),
      said("user", "x"), at(R"("2999-01-01")"))});
  Strings times;
  for (const CommitInfo& commit : history())
    times.push_back(format_time(commit.time).substr(0, 13));
  EXPECT_THAT(times, ElementsAre("2027-01-15T08", "2025-06-16T10", "2025-06-16T10", "2025-06-14T10",
                                 "2025-06-14T10", "2025-06-14T10", "2027-01-15T08"));
  EXPECT_EQ(read("time:2025-06-15T00:00:00Z").messages.size(), 3);
  EXPECT_THAT(problems_, ElementsAre(HasSubstr("read as UTC")));
  EXPECT_EQ(read().tools, R"([{"name":"look"}])");
  database().retain(RetentionRule{.prefix = std::string(kContext), .trim_after = 24h}, false);
  EXPECT_EQ(history().size(), 7);
}

TEST_F(Imports, WhatIsNotUnderstoodIsSaid) {
  EXPECT_FAILS(
      import({R"([{"kind":"request","parts":[{"part_kind":"user-prompt","content":"a"}]}])"}),
      kInvalid, "Pydantic AI");
  EXPECT_FAILS(import({R"({"messages":[{"source":"user","type":"TextMessage","content":"a"}]})"}),
               kInvalid, "AutoGen");
  EXPECT_FAILS(import({"PK\3\4"}), kInvalid, "zip archive");
  import({said("user", "a"), R"({"role":"assistant","content":"b","tool_uses":[{"name":"c"}]})",
          said("bot", "d"), R"({"role":"user","content":[{"type":"sticker"}]})"});
  EXPECT_THAT(problems_,
              ElementsAre(HasSubstr("'tool_uses'"), HasSubstr("'bot'"), HasSubstr("'sticker'")));
}

}  // namespace

}  // namespace ctxvc::testing
