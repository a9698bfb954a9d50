// What counts as a copy of a text, beyond JSON's escapes.

#include <gtest/gtest.h>

#include "engine/text/folding.h"
#include "engine/text/redaction/redactor.h"

namespace ctxvc::privacy {
namespace {

using Texts = std::vector<std::string>;

std::string cut(const std::string& text, const std::string& value,
                Bounds bounds = Bounds::kWholeWords) {
  const auto result = Redactor({text}, bounds).redact(value);
  return result ? result->bytes : value;
}

void expect_copies(const std::string& text, const Texts& copies) {
  for (const std::string& copy : copies) {
    EXPECT_EQ(cut(text, "to " + copy + ", then"), "to [forgotten], then") << text << ": " << copy;
  }
}

void expect_no_copies(const std::string& text, const Texts& others) {
  for (const std::string& other : others) EXPECT_EQ(cut(text, other), other) << text;
}

TEST(Copies, AreInAnyCaseFormWidthOrSpacing) {
  expect_copies("Renée Straße",
                {"RENÉE STRASSE", "Rene\u0301e Straße", "Renee Strasse", "Ｒｅｎéｅ　Ｓｔｒａßｅ",
                 "Renée\u00A0Straße", "Renée \n\t Straße", "Re\u00ADnée Stra\u200Bße"});
  expect_copies("Οδυσσέας", {"ΟΔΥΣΣΕΑΣ", "οδυσσεας"});
  expect_copies("O'Neil-Ward", {"o’neil–ward"});
}

TEST(Copies, AreInTheWebsEncodings) {
  expect_copies("zoë&co@example.com",
                {"zo%C3%AB%26co%40example.com", "zo&euml;&amp;co&#64;example.com",
                 "zo&#xEB;&co@example.com", "zo%25C3%25AB%2526co%2540example.com"});
  expect_copies("Ada Byron", {"Ada%20Byron", "Ada&nbsp;Byron"});
  EXPECT_EQ(cut("Ada Byron", "/find?q=Ada+Byron&n=1"), "/find?q=[forgotten]&n=1");
}

TEST(Copies, AreUnderEscapesAndChangesOfStyle) {
  expect_copies("Sean O'Brien", {"Sean O\\'Brien", "Sean O''Brien", "Sean <b>O</b>'Brien"});
  expect_copies("ada_l@example.com", {"ada\\_l@example.com"});
  expect_copies("ヤマダ タロウ", {"ヤマダ・タロウ"});
  expect_copies("محمد", {"محـــمد"});
  EXPECT_EQ(cut("ada@example.com", "\x1B[31mada@example.com\x1B[0m"), "\x1B[31m[forgotten]\x1B[0m");
}

TEST(Copies, WithOtherWordsAreOnlyNear) {
  for (const auto& [text, other] : {std::pair{"Vanderberg", "Van der Berg"},
                                    {"Li Wei", "LiWei"},
                                    {"이상호", "3개 이상 호환"}}) {
    expect_no_copies(text, {other});
    EXPECT_TRUE(Redactor({text}).finds_near_copy(other)) << text;
  }
  expect_copies("김민수", {"김 민수"});
}

TEST(Copies, OfADateOrAmountAreNoOtherGroupingOfItsDigits) {
  expect_no_copies("03/04/1990", {"13/04/1990", "inv 73041990", "03041990"});
  expect_no_copies("1/12/1990", {"11/2/1990"});
  expect_no_copies("+47 20 27 01 15", {"2027-01-15", "202701.15"});
  expect_no_copies("020 7946 0958", {"a02079460958f"});
}

TEST(Copies, OfAShortTextKeepItsAccents) {
  expect_copies("Zoë", {"ZOË", "Zoe\u0308"});
  expect_no_copies("Zoë", {"Zoe"});
  EXPECT_TRUE(Redactor({"Zoë"}).finds_near_copy("Zoe"));
}

TEST(Copies, OfANumberAreInAnyGrouping) {
  expect_copies("+1 415 555 0132", {"(415) 555-0132", "415.555.0132", "+14155550132",
                                    "+1 (415) 555 0132", "４１５-５５５-０１３２"});
  expect_copies("020 7946 0958", {"+44 20 7946 0958", "+44 (0)20 7946 0958", "02079460958"});
  expect_copies("4111111111111111",
                {"4111 1111 1111 1111", "4111-1111-1111-1111", "4111+1111+1111+1111"});
  expect_copies("+14155550132", {"%28415%29+555-0132"});
  expect_no_copies("+1 415 555 0132", {"order 994155550132", "41555501329", "+44 415 555 0132"});
}

TEST(Copies, AreWholeWordsUnlessAskedOrTheScriptJoinsThem) {
  expect_no_copies("Ann", {"I cannot", "Annual", "Joann", "Anné"});
  expect_no_copies("4471", {"44710", "14471"});
  expect_no_copies("ann@example.com",
                   {"joann@example.com", "jo-ann@example.com", "jo_ann@example.com",
                    "jo+ann@example.com", "ann@example.com.info", "ann@example.com-x.org"});
  EXPECT_TRUE(Redactor({"Ann"}).finds_near_copy("I cannot"));
  EXPECT_FALSE(Redactor({"Ann"}).finds_near_copy("I can't"));
  EXPECT_EQ(cut("Ann", "Ann's (ann)"), "[forgotten]'s ([forgotten])");
  EXPECT_EQ(cut("Ann", "cannot", Bounds::kInsideWords), "c[forgotten]ot");
  EXPECT_EQ(cut("王小明", "请找王小明先生"), "请找[forgotten]先生");
  EXPECT_EQ(cut("김민수", "김민수는"), "[forgotten]는");
  EXPECT_EQ(cut("Ann", "请找Ann谢谢"), "请找[forgotten]谢谢");
}

TEST(Folding, OfAPartIsAPartOfTheWholes) {
  const Texts pieces = {"ß", "É", "e\u0301", "ﬁ", "Ａ", "İ", "ς", "한", "\u200B", "٣", "x", "\xFF"};
  for (const std::string& first : pieces) {
    for (const std::string& second : pieces) {
      const auto fold = [](const std::string& it) { return text::fold(it, text::Spacing::kNone); };
      EXPECT_EQ(fold(first + second), fold(first) + fold(second));
      EXPECT_EQ(fold(fold(first + second)), fold(first + second));
    }
  }
}

}  // namespace
}  // namespace ctxvc::privacy
