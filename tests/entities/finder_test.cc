#include "engine/text/entities/finder.h"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <random>

#include "base/error.h"
#include "base/text.h"
#include "engine/repository/objects/fact.h"

namespace ctxvc::entities {
namespace {

// A Wednesday.
const auto kToday = day_in("UTC", parse_time("2027-01-13T12:00:00Z"));

// "text=value" for each, with a question mark if it is doubtful.
std::string found_in(std::string_view text, const FindOptions& options = {.today = kToday}) {
  std::string all;
  for (const Entity& it : find_entities(text, options)) {
    all += fmt::format("{}{}={}{}", all.empty() ? "" : "; ", it.in(text), it.value,
                       it.confidence < kConfidenceWithoutReview ? "?" : "");
  }
  return all;
}

using Cases = std::vector<std::pair<std::string, std::string>>;

void expect_whole(const Cases& cases) {
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(found_in("(" + text + ")"), std::string(text).append("=").append(value));
  }
}

TEST(Finder, ReadsEnglishDates) {
  expect_whole({{"2024-02-29", "2024-02-29"},
                {"2024/5/6", "2024-05-06"},
                {"2024-05-06T10:30:00", "2024-05-06"},
                {"May 6th, 2024", "2024-05-06"},
                {"6th of MAY 2024", "2024-05-06"},
                {"Dec. 30", "2026-12-30"},
                {"2 February", "2027-02-02"},
                {"July 4", "2027-07-04?"},
                {"25/12/2026", "2026-12-25"},
                {"12/25/26", "2026-12-25"},
                {"03/04/2027", "2027-03-04?"},
                {"03.04.2027", "2027-04-03?"},
                {"03/04", "2027-03-04?"},
                {"Yesterday", "2027-01-12"},
                {"day after tomorrow", "2027-01-15"},
                {"three days ago", "2027-01-10"},
                {"a week ago", "2027-01-06"},
                {"in 2 weeks", "2027-01-27"},
                {"last Friday", "2027-01-08"},
                {"last Wednesday", "2027-01-06"},
                {"last Monday", "2027-01-11?"},
                {"next Monday", "2027-01-18"},
                {"next Friday", "2027-01-15?"},
                {"this Sunday", "2027-01-17"},
                {"Tuesday", "2027-01-19?"}});
}

TEST(Finder, ReadsChineseDates) {
  expect_whole({{"2026年3月5日", "2026-03-05"},
                {"二〇二六年十二月三十一号", "2026-12-31"},
                {"去年10月1日", "2026-10-01"},
                {"1月20号", "2027-01-20"},
                {"昨天", "2027-01-12"},
                {"大后天", "2027-01-16"},
                {"大前天", "2027-01-10"},
                {"三天前", "2027-01-10"},
                {"两个星期后", "2027-01-27"},
                {"上周五", "2027-01-08"},
                {"上上周一", "2026-12-28"},
                {"下个星期天", "2027-01-24"},
                {"本周一", "2027-01-11"},
                {"周五", "2027-01-15?"}});
  EXPECT_EQ(found_in("我是上周五买的"), "上周五=2027-01-08");
}

TEST(Finder, ReadsAmounts) {
  expect_whole({{"$1,299.00", "1299.00 $"},
                {"US$5", "5 USD"},
                {"1.299,50 €", "1299.50 EUR"},
                {"€12,5", "12.5 EUR"},
                {"€1.299", "1.299 EUR?"},
                {"GBP 0.07", "0.07 GBP"},
                {"$2.5k", "2500 $"},
                {"$7.1 bln", "7100000000 $"},
                {"EUR 12mn", "12000000 EUR"},
                {"18446744073709551617 dollars", "18446744073709551617 $"},
                {"￥88", "88 ¥"},
                {"1.5万元", "15000 CNY"},
                {"20美元", "20 USD"},
                {"三百五元", "350 CNY"},
                {"一万零五块钱", "10005 CNY"},
                {"3块", "3 CNY?"}});
  EXPECT_EQ(found_in("It was $5, not $6."), "$5=5 $; $6=6 $");
  EXPECT_EQ(found_in("from $6 to $9 million"), "$6=6 $?; $9 million=9000000 $");
}

TEST(Finder, PassesOverLookalikes) {
  for (const char* text : {"2023-02-29", "version 1.2.10", "13/13/2027", "pages 3-4", "以前天气好",
                           "每周五", "我们一块去", "mayor 12", "$5x", "3 European"}) {
    EXPECT_EQ(found_in(text), "") << text;
  }
}

TEST(Finder, DoubtsAPieceOfALongerPhrase) {
  for (const char* text : {"1 299,50 €",
                           "€1 299",
                           "1'299 CHF",
                           ".99 dollars",
                           "3万5千元",
                           "一亿五千万元",
                           "三点五元",
                           "¥3百万",
                           "$2 trillion",
                           "$41 mil",
                           "$3\nbillion",
                           "a $3-billion deal",
                           "$3  Million",
                           "€3,5 Mio.",
                           "€2 milliards",
                           "USD 4 millones",
                           "INR 3 lakhs",
                           "$20 plus million",
                           "$4-7 million",
                           "$4 – 7",
                           "4 to 7 million dollars",
                           "$2 1/2 million",
                           "2 1/2 dollars",
                           "$2 and a half million",
                           "2 million 500 thousand dollars",
                           "5 dollars and 20 cents",
                           "50 euro cents",
                           "12 euros 50.",
                           "-$30",
                           "balance: −30 EUR",
                           "R$40",
                           "order 10482 EUR 59.90",
                           "a £20 M&S voucher",
                           "£5 99p",
                           "It broke in 3 days",
                           "I ordered it on March 3",
                           "Jan 5–7",
                           "Dec 28 1430 local time",
                           "3到5万元",
                           "五元五角",
                           "2-3 days ago",
                           "a year and two days ago",
                           "in 2 weeks and 3 days",
                           "in 3 days from delivery",
                           "the last Friday in March",
                           "Jan 6-9, 2019",
                           "6 Jan. 2019",
                           "6 Jan 19",
                           "Jan 6 '19",
                           "In 2019, on Jan 6",
                           "Last year we met on Jan 6",
                           "去年的1月5日",
                           "twenty-two days ago",
                           "1.5 weeks ago",
                           "half a day ago",
                           "一百二十天前",
                           "a week from tomorrow",
                           "two days after tomorrow",
                           "the day before last Friday",
                           "Jan 6 last year",
                           "Jan 6,2024",
                           "24年1月5日",
                           "马上周五",
                           "这周天气"}) {
    EXPECT_THAT(found_in(text), ::testing::EndsWith("?")) << text;
  }
  for (const char* text :
       {"I paid. 5 euros", "size 42 50 €", "$5, 100 times", "一共五元", "from tomorrow", "$5 milk",
        "- $5 for tea", "$5-$10", "$5/month", "It will be delivered in 3 days", "Jan 6 10:30",
        "in 3 days from now", "a party two days ago", "下周一到", "今天下午",
        "a week after 2027-01-02"}) {
    EXPECT_THAT(found_in(text), ::testing::MatchesRegex("[^?]+")) << text;
  }
}

TEST(Finder, LeavesARelativeDateOpenWithoutADay) {
  EXPECT_EQ(found_in("tomorrow or 2027-01-02", {}), "tomorrow=?; 2027-01-02=2027-01-02");
}

TEST(Finder, TakesTheDayFromTheZone) {
  const Time time = parse_time("2027-01-13T20:00:00Z");
  EXPECT_EQ(day_in("+08:00", time), *kToday + std::chrono::days(1));
  EXPECT_EQ(day_in("-08:00", time), kToday);
  EXPECT_EQ(day_in("Asia/Shanghai", time), day_in("+08:00", time));
  for (const char* name : {"", "Mars/Olympus", "Asia", "/usr/share/zoneinfo/UTC", "Asia/../UTC"}) {
    EXPECT_FALSE(day_in(name, time)) << name;
  }
}

TEST(Finder, FindsPatternsAndAliasesAsWholeWords) {
  const auto rules = std::make_shared<const Patterns>(
      Patterns{{{"order", std::make_shared<const RE2>(R"(A-\d{4})")}}});
  const auto aliases = std::make_shared<const Aliases>(Aliases{Phrases(
      {{"navy", "c1"}, {"Navy Blue", "c1"}, {"藏青", "c1"}, {"teal", "c2"}, {"teal", "c3"}})});
  EXPECT_EQ(found_in("A-1234 A-12345 NAVY blue, steal, teal, 要藏青色", {{rules, aliases}}),
            "A-1234=A-1234; NAVY blue=; teal=?; 藏青=");
  EXPECT_DOUBLE_EQ(entity_density("see A-1234", {rules}), 0.6);
  std::string prompt;
  while (prompt.size() < 2 * kTextBytesMax) prompt += "is A-1234\n";
  EXPECT_NEAR(entity_density(prompt, {rules}), 0.6, 1e-9);
  EXPECT_EQ(find_entities(prompt, {{rules}}).size(), kEntitiesMax);
}

TEST(Finder, GivesSoundSpansForAnyText) {
  const std::vector<std::string> pool = {
      "1",  "29", "2027", "0",  "/",  "-",  ".",  ",",   " ", "$", "万", "十",  "两", "百",  "元",
      "月", "日", "年",   "周", "上", "天", "后", "may", "k", "a", "in", "day", "ſ",  "\xFF"};
  std::mt19937 random(1);
  size_t count = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string text;
    while (text.size() < 40) text += pool[random() % pool.size()];
    size_t end = 0;
    for (const Entity& it : find_entities(text, {.today = kToday})) {
      ASSERT_TRUE(end <= it.begin && it.begin < it.end && it.end <= text.size()) << text;
      ASSERT_TRUE(is_utf8(it.in(text)) && !it.value.empty()) << text;
      end = it.end;
      ++count;
    }
  }
  EXPECT_GT(count, 300);
}

}  // namespace
}  // namespace ctxvc::entities
