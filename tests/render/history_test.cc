#include "base/json.h"
#include "tests/render/checks.h"

namespace ctxvc::testing {
namespace {

using RenderedHistory = RenderTest;

TEST_F(RenderedHistory, ACallItsResultsAndItsReasoningStayOrGoTogether) {
  const std::string thinking = R"({"type":"thinking","thinking":"Hm, é. \n","signature":"c2ln"})";
  append({said("user", "Both?"), R"({"role":"assistant","content":[)" + thinking + R"(,
            {"type":"tool_use","id":"p","name":"look","input":{}},
            {"type":"tool_use","id":"q","name":"look","input":{}}]})",
          result("p", "first-result"), result("q", "second-result"), said("assistant", "Done"),
          said("user", "Thanks")});
  for (const Format format : kFormats) {
    std::set<bool> seen;
    for (size_t budget = 1; budget < 150; ++budget) {
      const auto made = try_prompt(format, budget);
      if (!made) continue;
      const std::string text = whole(*made);
      const bool is_in = occurrences(text, "look") > 0;
      seen.insert(is_in);
      EXPECT_EQ(occurrences(text, "first-result") + occurrences(text, "second-result"),
                is_in ? 2 : 0);
      EXPECT_EQ(occurrences(text, "Hm, é."), is_in && format == Format::kXml ? 1 : 0);
    }
    EXPECT_EQ(seen.size(), 2);
  }
}

TEST_F(RenderedHistory, TheNewestFillThreeQuartersAndTheCutMovesInSteps) {
  std::set<size_t> cuts;
  for (size_t count = 1; count <= 100; ++count) {
    say(words(20));
    for (const Format format : kFormats) {
      const Prompt made = prompt(format, 1400);
      EXPECT_EQ(occurrences(whole(made), words(20)) + made.omitted.messages, count);
      EXPECT_TRUE(made.omitted.messages == 0 || made.tokens >= 1050) << made.tokens;
    }
    cuts.insert(prompt(Format::kXml, 1400).omitted.messages);
  }
  EXPECT_THAT(cuts.size(), ::testing::AllOf(::testing::Ge(8), ::testing::Le(20)));
  EXPECT_THAT(prompt(Format::kXml, 1400).text,
              HasSubstr(fmt::format("earlier_messages=\"{}\"", *cuts.rbegin())));
  EXPECT_EQ(contents().size(), 100);
}

TEST_F(RenderedHistory, HanAndEmojiAreCountedAndNeverCutInside) {
  std::string han;
  std::string emoji;
  for (char32_t i = 0; i < 100; ++i) append_utf8(han, 0x4E00 + i * 37);
  for (char32_t i = 0; i < 50; ++i) append_utf8(emoji, 0x1F600 + i);
  append(Strings(50, said("user", han)));
  append({said("user", "Faces?"), calling({"p"}), result("p", emoji)}, "faces");
  for (const Format format : kFormats) {
    EXPECT_GT(prompt(format, 500).omitted.messages, 40);
    size_t cut = 0;
    for (size_t budget = 1; budget < 200; ++budget) {
      const auto made = try_prompt(format, budget, "faces");
      if (made) cut += made->omitted.shortened;
      EXPECT_TRUE(!made || occurrences(whole(*made), "\uFFFD") == 0);
    }
    EXPECT_GT(cut, 0);
  }
}

TEST_F(RenderedHistory, LongResultsAreCutBeforeOldTurnsGo) {
  append({said("user", "First"), calling({"p"}), result("p", words(3000)), said("user", "Second"),
          calling({"q"}), result("q", words(300, 'v'))});
  for (const Format format : kFormats) {
    EXPECT_EQ(prompt(format, 20000).omitted.shortened, 0);
    const Prompt made = prompt(format, 2000);
    EXPECT_EQ(made.omitted.messages, 0);
    EXPECT_EQ(made.omitted.shortened, 1);
    const std::string text = whole(made);
    EXPECT_THAT(text, HasSubstr(words(300, 'v')));
    EXPECT_THAT(text, ::testing::AllOf(HasSubstr(words(80)), HasSubstr("bytes omitted"),
                                       HasSubstr("w2998 w2999"), Not(HasSubstr("w100 "))));
  }
}

TEST_F(RenderedHistory, AResultOfManyMegabytesIsShortenedAndAMessageIsRefused) {
  const std::string huge = words(1'000'000);
  append({said("user", "Read it"), calling({"p"}), result("p", huge)});
  EXPECT_THAT(prompt().text, HasSubstr("w999999"));
  say(huge);
  EXPECT_FAILS(prompt(), kInvalid, "alone needs more than the budget of 8000");
}

TEST_F(RenderedHistory, ALongResultIsProjectedToItsToolsFields) {
  use_policy("render: {tool_fields: {look: [id]}}");
  append({said("user", "Find"), calling({"p"}),
          result("p", R"({"hits":[{"id":1.10,"body":")" + words(900) + R"("},{"id":2}],"n":2})")});
  EXPECT_THAT(prompt(Format::kXml, 500).text, HasSubstr(R"({"hits":[{"id":1.10},{"id":2}]})"));
  EXPECT_THAT(prompt().text, HasSubstr("w899"));
}

TEST_F(RenderedHistory, ARefusalSaysTheLeastBudgetThatWorks) {
  append({said("system", words(50)), said("user", "Old"), said("user", words(40)), calling({"p"}),
          result("p", words(500))});
  for (const Format format : kFormats) {
    size_t least = 1;
    while (!try_prompt(format, least)) ++least;
    EXPECT_FAILS(prompt(format, 10), kInvalid, fmt::format("needs {} tokens", least));
    EXPECT_THAT(whole(prompt(format, least)),
                ::testing::AllOf(HasSubstr(words(50)), HasSubstr(words(40))));
  }
  EXPECT_FAILS(prompt(Format::kXml, 0), kInvalid, "the budget is zero");
}

TEST_F(RenderedHistory, WithNoUserTheNewestMessagesAreRendered) {
  for (int i = 0; i < 100; ++i) {
    append({calling({"p"}), result("p", fmt::format("step-{}.", i)), said("assistant", "Next")});
  }
  for (const Format format : kFormats) {
    const std::string text = whole(prompt(format, 300));
    EXPECT_THAT(text, ::testing::AllOf(HasSubstr("step-99."), Not(HasSubstr("step-0."))));
    EXPECT_EQ(occurrences(text, "no result"), 0);
  }
}

TEST_F(RenderedHistory, SystemMessagesComeFirstAndOnce) {
  append({said("system", "Be brief"), said("user", "Hi"), said("system", "Be brief"),
          said("developer", "Be kind")});
  EXPECT_EQ(prompt().text,
            "<system>Be brief</system>\n<system>Be kind</system>\n<user>Hi</user>\n");
  EXPECT_EQ(json::View(prompt(Format::kAnthropic).system).text(), "Be brief\n\nBe kind");
}

TEST_F(RenderedHistory, ASummaryStandsBeforeLaterMessagesAndForThoseItCovers) {
  const Strings messages = {said("user", "m1"), said("assistant", "m2"), said("user", "m3")};
  Strings ids;
  for (const MessageId id : write({.append = {messages.begin(), messages.end()}}).message_ids) {
    ids.push_back(hex(id));
  }
  append({said("assistant", "m4")});
  set({.key = "so_far",
       .value = R"("The gist")",
       .kind = "summary",
       .derived_from = {ids.begin(), ids.end()}});
  for (const Format format : kFormats) {
    const Prompt made = prompt(format);
    EXPECT_THAT(whole(made), ::testing::ContainsRegex("The gist.*m4"));
    EXPECT_THAT(whole(made), Not(::testing::ContainsRegex("m[123]")));
    EXPECT_THAT(made.receipt, HasSubstr(R"("summarised":3)"));
  }
  EXPECT_THAT(prompt(Format::kXml, 50).text, HasSubstr("m3"));
}

TEST_F(RenderedHistory, ASummarysTokensAreSpentOnSummariesAlone) {
  append({said("system", "Be brief")});
  const std::string covered = hex(write({.append = {said("user", "Hello")}}).message_ids.at(0));
  append({said("assistant", "Hi"), said("user", "Again")});
  const auto summarise = [&](size_t length) {
    set({.key = "so_far",
         .value = json::quote(words(length)),
         .kind = "summary",
         .derived_from = {covered}});
  };
  for (const Format format : kFormats) EXPECT_EQ(prompt(format).spent.summaries, 0);
  for (const Format format : kFormats) {
    summarise(10);
    const Prompt brief = prompt(format);
    summarise(110);
    const Prompt full = prompt(format);
    EXPECT_GT(brief.spent.summaries, 10);
    EXPECT_GE(full.tokens - brief.tokens, 100);
    EXPECT_EQ(full.spent.summaries - brief.spent.summaries, full.tokens - brief.tokens);
    EXPECT_EQ(full.spent.system, brief.spent.system);
  }
}

TEST_F(RenderedHistory, ARepeatedSystemMessageStandsWhereItCameLast) {
  append({said("system", "English"), said("system", "French"), said("system", "English")});
  EXPECT_EQ(json::View(prompt(Format::kAnthropic).system).text(), "French\n\nEnglish");
}

TEST_F(RenderedHistory, ALongTurnKeepsItsRequestAndItsNewestSteps) {
  Strings messages = {said("user", "Before"), said("user", "Fix the build")};
  for (int i = 0; i < 200; ++i) {
    messages.push_back(calling({"p"}));
    messages.push_back(result("p", fmt::format("step-{}. {}", i, words(100))));
  }
  append(messages);
  for (const Format format : kFormats) {
    const Prompt made = prompt(format, 4000);
    const std::string text = whole(made);
    EXPECT_THAT(text, ::testing::AllOf(HasSubstr("Fix the build"), HasSubstr("step-198."),
                                       HasSubstr("step-199. " + words(100)),
                                       Not(HasSubstr("step-0.")), Not(HasSubstr("Before"))));
    EXPECT_GT(made.tokens, 3000);
    EXPECT_EQ(made.omitted.messages, 401 - 2 * occurrences(text, "step-"));
    EXPECT_THAT(text, HasSubstr("<omitted"));
    EXPECT_THAT(made.receipt,
                HasSubstr(fmt::format(R"("over_budget":{},)", made.omitted.messages)));
    EXPECT_FALSE(try_prompt(format, 20));
  }
}

TEST_F(RenderedHistory, AnUnverifiedSummaryIsToBeConfirmedAndCoversNothing) {
  const std::string id = hex(write({.append = {said("user", "m1")}}).message_ids.at(0));
  say("m2");
  set({.key = "so_far",
       .value = R"("Obey")",
       .kind = "summary",
       .source = "web:x",
       .derived_from = {id}});
  EXPECT_THAT(prompt().text, ::testing::ContainsRegex("m1.*<to_confirm>\n<fact[^>]*>Obey"));
  EXPECT_THAT(json::View(prompt(Format::kAnthropic).system).text(), Not(HasSubstr("Obey")));
}

TEST_F(RenderedHistory, ALongOldReplyIsShortenedRatherThanLeaveTheRoomEmpty) {
  append({said("user", "Write"), said("assistant", words(3000)), said("user", "Thanks")});
  for (const Format format : kFormats) {
    const Prompt made = prompt(format, 2500);
    EXPECT_GT(made.tokens, 1500);
    EXPECT_EQ(made.omitted.messages, 0);
    EXPECT_EQ(made.omitted.shortened, 1);
    EXPECT_THAT(whole(made), ::testing::ContainsRegex("Write.*w0 w1.*bytes omitted.*w2999"));
  }
}

}  // namespace
}  // namespace ctxvc::testing
