#include "messages/transcript/delivery.h"
#include "messages/transcript/splitter.h"
#include "tests/transcript/reading.h"

namespace ctxvc::transcript {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

const std::string kA = user("a");
const std::string kRecord = record({kA});

TEST(Faults, EachIsReportedWithItsLineAndTheRestIsRead) {
  const Reading reading(
      lines({"junk", kRecord, "", R"({"messages":[]})", R"({"note":1})", record({"7", kA})}) +
      R"({"messages":[{"é)");
  EXPECT_EQ(reading.conversations, (Conversations{{"chat/2", {kA}}, {"chat/5", {kA}}}));
  EXPECT_THAT(reading.problems, ElementsAre(StartsWith("skipped 1: column 1: not valid JSON"),
                                            StartsWith("skipped 4: a record with no messages"),
                                            StartsWith("skipped 5: an object that is neither"),
                                            StartsWith("skipped 6: a number in place of"),
                                            StartsWith("skipped 7: column 17: not valid JSON")));
}

TEST(Faults, AFirstLineCutAnywhereCostsOnlyThatLine) {
  for (size_t length = 1; length < kRecord.size(); ++length) {
    const Reading reading(lines({kRecord.substr(0, length), kRecord}));
    EXPECT_EQ(reading.conversations, (Conversations{{"chat/2", {kA}}})) << length;
    EXPECT_THAT(reading.problems, ElementsAre(StartsWith("skipped 1: "))) << length;
  }
}

TEST(Faults, ABrokenDocumentGetsOneError) {
  EXPECT_FAILS(
      Reading(lines({"{", R"( "messages": [)", "  " + kA + ",", "  " + kA, "  " + kA, " ]", "}"})),
      kInvalid, "line 5: column 3: not valid JSON: expected ',' or ']'");
  EXPECT_FAILS(Reading(lines({"// saved", R"({"messages":[)", kA + ",", kA, "]}"})), kInvalid,
               "line 1: column 1");
}

TEST(Faults, AListIsReadUpToItsFault) {
  for (const auto& [rest, problem] :
       {std::pair{",\n  {\"messages\": oops},\n" + kRecord + "]", "skipped 3: column 16: "},
        {"\n" + kRecord + "]", "skipped 3: column 1: "},
        {",\n,]", "skipped 3: column 1: "},
        {",\n{\"messages\":[", "skipped 3: column 14: "},
        {"", "skipped 2: column 45: "}}) {
    const Reading reading(fmt::format("[\n{}{}", kRecord, rest));
    EXPECT_EQ(reading.conversations, (Conversations{{"chat/1", {kA}}}));
    EXPECT_THAT(reading.problems, ElementsAre(StartsWith(problem)));
  }
}

TEST(Faults, AProblemInsideADocumentHasItsOwnLine) {
  const Reading reading(lines({"", R"({"messages":[)", kA + ",", "null", "]}"}));
  EXPECT_THAT(reading.problems, ElementsAre(StartsWith("skipped 4: null in place of")));
  EXPECT_EQ(reading.runs.at(0).line, 3);
}

TEST(Faults, BomCrlfAndBlankLinesReadLikeClean) {
  const std::string bom = "\xEF\xBB\xBF";
  const Conversations expected = {{"chat/1", {kA}}, {"chat/2", {kA}}};
  expect_clean(bom + "\r\n" + kRecord + "\r\n \t\r\n" + bom + kRecord + "\r\n\r\n", expected);
  expect_clean(bom + "[\r\n" + kRecord + ",\r\n\r\n" + kRecord + "\r\n]\r\n", expected);
}

TEST(Faults, LoneCrsALastCommaAndPaddedSpeakersReadLikeClean) {
  const std::string turn = R"({"conversations":[{"from":" Human ","value":"a"}]})";
  const Messages messages = {R"({"role":"user","content":"a"})"};
  for (const std::string& text :
       {fmt::format("{0}\r{0}\r", turn), fmt::format("[\n{0},{0},\n]", turn)}) {
    const Reading reading(text);
    EXPECT_EQ(reading.conversations, (Conversations{{"chat/1", messages}, {"chat/2", messages}}));
    EXPECT_THAT(reading.problems, IsEmpty());
  }
}

TEST(Faults, Utf16IsNamed) {
  using namespace std::string_literals;
  for (const std::string& text : {"\xFF\xFE{\0}\0"s, "\xFE\xFF\0{\0}"s, "{\0}\0"s, "\0{\0}"s}) {
    EXPECT_FAILS(Reading(text), kInvalid, "UTF-16");
  }
}

TEST(Faults, AFileWithNoConversationIsRefused) {
  for (const char* text : {"", " \n", "[]", "{}", "[1,2]", "a,b\n1,2\n", R"({"messages":[]})"}) {
    EXPECT_FAILS(Reading(text), kInvalid, "no conversation found");
  }
}

TEST(Faults, DeepNestingCostsItsLine) {
  const Reading reading(lines({kRecord, std::string(100'000, '[')}));
  EXPECT_THAT(reading.problems, ElementsAre(AllOf(StartsWith("skipped 2"), HasSubstr("nested"))));
}

TEST(Faults, ProblemsAreCapped) {
  const Reading reading(lines(Messages(kProblemsMax + 50, "junk")) + kA);
  ASSERT_EQ(reading.problems.size(), kProblemsMax + 1);
  EXPECT_THAT(reading.problems.back(), AllOf(StartsWith("skipped 101"), HasSubstr("(50)")));
  EXPECT_THAT(reading.conversations.at("chat"), ElementsAre(kA));
}

TEST(Faults, AnOversizedMessageIsSkippedAndLeavesNoGap) {
  const Reading reading(lines({kA, user(std::string(limits::kValueBytesMax, 'x')), kA}));
  EXPECT_EQ(reading.conversations.at("chat").size(), 2);
  EXPECT_THAT(reading.problems, ElementsAre(AllOf(StartsWith("skipped 2"), HasSubstr("16 MiB"))));
}

// What the splitter makes of a text when an item may have 1 MiB.
struct Splitting : ItemSink {
  explicit Splitting(const std::string& text) {
    std::istringstream input(text);
    split(input, *this, limits::kMiB);
  }
  void on_item(const Item& item) override { events.push_back(fmt::format("item {}", item.line)); }
  void on_problem(const Problem& problem) override {
    events.push_back(fmt::format("{}: {}", problem.line, problem.message));
  }
  void on_progress(uint64_t bytes) override { bytes_read = bytes; }

  std::vector<std::string> events;
  uint64_t bytes_read = 0;
};

TEST(Faults, AnOversizedRecordIsRefusedAtTheLimit) {
  const std::string large = record({user(std::string(3 * limits::kMiB, 'x'))});
  const auto refusal = StartsWith("2: a record is over the limit of 1 MiB");
  EXPECT_THAT(Splitting(lines({kRecord, large, kRecord})).events,
              ElementsAre("item 1", refusal, "item 3"));

  const Splitting document(lines({"[", large, "]"}));
  EXPECT_THAT(document.events, ElementsAre(refusal));
  EXPECT_LT(document.bytes_read, 2 * limits::kMiB);
}

TEST(Faults, TheLimitIsOnARecordAndNotOnAList) {
  const Splitting splitting(list(Messages(30, record({user(std::string(100'000, 'x'))}))));
  EXPECT_EQ(splitting.events, Messages(30, "item 1"));
}

}  // namespace
}  // namespace ctxvc::transcript
