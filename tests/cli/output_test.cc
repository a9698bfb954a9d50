#include <gtest/gtest.h>

#include <random>

#include "base/json.h"
#include "base/json_view.h"
#include "base/text.h"
#include "cli/chat.h"
#include "cli/graph.h"
#include "cli/page.h"

namespace ctxvc::cli {
namespace {

TEST(Printable, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("a\x1b[0m\n\x7f\u009b\u202e\u202c\xff 东京 😀"),
            "a\\x1b[0m\\n\\x7f\\x9b\\u202e\\u202c\\xff 东京 😀");
}

TEST(Printable, JsonKeepsItsMeaning) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text;
    for (int i = 0; i < 20; ++i) append_utf8(text, random() % 2 * 0x2000 + random() % 0xB0);
    const std::string escaped = printable_json(json::quote(text));
    ASSERT_EQ(json::View(escaped).text(), text);
    ASSERT_EQ(printable(escaped), escaped);
  }
}

TEST(Page, LaysOutBlocksAndTables) {
  Page page;
  page.block("> ", "one\r\n\ttwo\rthree\n");
  page.table({{"é", {"b", Style::kRed}, ""}, {"long", "", "c"}});
  EXPECT_EQ(page.take(), "> one\n>     two\\x0dthree\né     b\nlong     c\n");
}

std::string chat(std::string_view message) {
  Page page;
  print_message(page, message);
  return page.take();
}

TEST(Chat, ReadsOpenAi) {
  EXPECT_EQ(chat(R"({"role":"assistant","content":null,"tool_calls":[
                     {"id":"p","type":"function","function":{"name":"f","arguments":"{\"a\":1}"}}]})"),
            "assistant\n  -> f({\"a\":1})\n");
  EXPECT_EQ(chat(R"({"role":"tool","tool_call_id":"p","content":"a\nb"})"),
            "tool\n  <- result of p\n  a\n  b\n");
}

TEST(Chat, ReadsAnthropic) {
  EXPECT_EQ(chat(R"({"role":"assistant","content":[{"type":"thinking","thinking":"Hm."},
                     {"type":"text","text":"Yes."},{"type":"tool_use","name":"f","input":{}}]})"),
            "assistant\n  [thinking]\n  Hm.\n  Yes.\n  -> f({})\n");
  EXPECT_EQ(chat(R"({"role":"user","content":[{"type":"tool_result","tool_use_id":"p",
                     "is_error":true,"content":[{"type":"text","text":"No."},{"type":"image"}]}]})"),
            "tool\n  <- error from p\n  No.\n  [image]\n");
}

TEST(Chat, ReadsCodex) {
  EXPECT_EQ(chat(R"({"type":"function_call","name":"shell","arguments":"ls"})"),
            "assistant\n  -> shell(ls)\n");
  EXPECT_EQ(chat(R"({"type":"function_call_output","call_id":"p","output":"a.txt"})"),
            "tool\n  <- result of p\n  a.txt\n");
}

TEST(Chat, ShowsAnyOtherShapeAsJson) {
  EXPECT_EQ(chat(R"({"step":3})"), "message\n  {\"step\":3}\n");
  EXPECT_EQ(chat(R"({"role":"model","say":[1]})"),
            "assistant\n  {\"role\":\"model\",\"say\":[1]}\n");
}

// Each entry is a commit's letter, then its parents'.
std::string drawing(const std::vector<std::string>& history) {
  Graph graph;
  std::string picture;
  for (const std::string& entry : history) {
    std::vector<std::string> parents;
    for (const char parent : entry.substr(1)) parents.emplace_back(1, parent);
    for (const std::string& row : graph.add(entry.substr(0, 1), parents)) picture += row + "\n";
  }
  return picture;
}

TEST(Graph, DrawsMergesAndForks) {
  EXPECT_EQ(drawing({"mbc", "ca", "ba", "a"}), "*\n|\\\n| *\n* |\n|/\n*\n");
  EXPECT_EQ(drawing({"xa", "yb", "za", "ba", "a"}), "*\n| *\n| | *\n| |/\n|/|\n| *\n|/\n*\n");
}

}  // namespace
}  // namespace ctxvc::cli
