#include "engine/text/redaction/detectors.h"

#include <gtest/gtest.h>

#include "engine/text/redaction/redactor.h"
#include "tests/privacy/escaping.h"

namespace ctxvc::privacy {
namespace {

using enum Detector;

std::string found_in(std::string_view value, Detectors wanted = Detectors().set()) {
  std::string found;
  for (const Detection& detection : detect(value, wanted)) {
    found += fmt::format("{}:{};", name_of(detection.detector), detection.text);
  }
  return found;
}

std::vector<Detection> samples() {
  std::vector<Detection> all;
  const auto add = [&](Detector detector, std::initializer_list<const char*> texts) {
    for (const char* text : texts) all.push_back({detector, text});
  };
  add(kPhone, {"+44 20 7946 0958", "+44 (0)20 7946 0958", "+33 1 99 00 12 34", "+4930901820",
               "+1 (415) 555-0132", "+14155550132", "(415) 555-0132", "415-555-0132",
               "415.555.0132", "1-800-555-0199", "13800138000", "138 0013 8000",
               "+86 138-0013-8000", "010-62345678", "(0755) 2345 6789"});
  add(kEmail, {"a.b+c@mail.example.co.uk", "O'Neil@example.com", "x_1@EXAMPLE.ORG"});
  add(kCard, {"4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005",
              "2223003122003222", "6205500000000000004"});
  add(kNationalId, {"078-05-1120", "078 05 1120", "11010519491231002X", "11010519491231002x"});
  return all;
}

TEST(Detectors, ReadThroughWidthAccentsAndTheWebsEncodings) {
  for (const char* text : {"４１５-５５５-０１３２", "415\u2011555\u20110132", "zoë@example.com",
                           "?to=ada%40example.com", "ada&#64;example.com"}) {
    EXPECT_NE(found_in(text), "") << text;
  }
}

TEST(Detectors, FindEachFormUnderAnyEscapingAndARedactorCutsIt) {
  const std::pair<std::string, std::string> surroundings[] = {
      {"", ""}, {"It is ", "."}, {"请联系", "谢谢"}, {"a\n", "\nb"}, {"see ('", "')"}};
  std::mt19937 random(1);
  for (const auto& [detector, text] : samples()) {
    for (const auto& [before, after] : surroundings) {
      for (size_t layers = 0; layers < 4; ++layers) {
        const auto value =
            testing::nest_at_random(fmt::format("{}{}{}", before, text, after), layers, random);
        ASSERT_EQ(found_in(value), fmt::format("{}:{};", name_of(detector), text)) << value;
        EXPECT_EQ(found_in(Redactor({text}).redact(value).value().bytes), "");
      }
    }
  }
}

TEST(Detectors, LeaveLookalikesAlone) {
  for (const char* value : {"1715785200",
                            "1715785200000",
                            "20240515150000",
                            "2024-05-15 15:00:00+08:00",
                            "550e8400-e29b-41d4-a716-13800138000a",
                            "41111111-1111-1111-8111-111111111111",
                            "ab13800138000cd",
                            "ORD-13800138000",
                            "订单号：13800138000",
                            R"({"item_id":13800138000})",
                            "0.13800138000",
                            "+23.456789012",
                            "192.168.100.1234",
                            "react@18.2.0",
                            "icon@2x.png",
                            "git@example.com:a/b",
                            "+@pytest.fixture",
                            "4111111111111112",
                            "9111111111111110",
                            "000-12-3456",
                            "666-12-3456",
                            "900-12-3456",
                            "123-00-4567",
                            "123-45-0000",
                            "078051120",
                            "110105194912310021",
                            "110105194902300020",
                            "4155550132",
                            "256 128 1024",
                            R"({"Headphones":"4155550132"})"}) {
    EXPECT_EQ(found_in(value), "") << value;
  }
}

TEST(Detectors, ReadNumbersKeysAndLabels) {
  EXPECT_EQ(found_in(R"({"a@example.com":[4111111111111111,"a@example.com"]})"),
            "email:a@example.com;card:4111111111111111;");
  EXPECT_EQ(found_in(R"({"phone":4155550132,"ssn":"078051120"})"),
            "phone:4155550132;national_id:078051120;");
  EXPECT_EQ(found_in("4111 1111 1111 1111 737"), "card:4111 1111 1111 1111;");
  EXPECT_EQ(found_in("About my order, call 13800138000"), "phone:13800138000;");
  EXPECT_EQ(found_in(R"(to:\na@example.com)"), "email:a@example.com;");
}

TEST(Detectors, ReportOnlyWhatIsWanted) {
  EXPECT_EQ(found_in("a@example.com 13800138000", Detectors().set(static_cast<size_t>(kPhone))),
            "phone:13800138000;");
}

}  // namespace
}  // namespace ctxvc::privacy
