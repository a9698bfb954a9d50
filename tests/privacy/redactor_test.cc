#include "engine/text/redaction/redactor.h"

#include <gtest/gtest.h>

#include "base/json_view.h"
#include "engine/text/redaction/layers.h"
#include "tests/privacy/escaping.h"

namespace ctxvc::privacy {
namespace {

// Also checks what holds for every redaction.
std::string redacted(const Redactor& redactor, const std::string& value) {
  const auto result = redactor.redact(value);
  if (!result) return value;
  std::string rebuilt;
  size_t kept = 0;
  for (const Redaction::Cut& cut : result->cuts) {
    EXPECT_TRUE(kept == 0 || cut.offset > kept) << value;
    rebuilt += value.substr(kept, cut.offset - kept) + cut.replacement;
    kept = cut.offset + cut.length;
  }
  EXPECT_EQ(rebuilt + value.substr(kept), result->bytes);
  EXPECT_TRUE(json::check(value) || !json::check(result->bytes)) << result->bytes;
  EXPECT_FALSE(redactor.redact(result->bytes)) << result->bytes;
  return result->bytes;
}

struct Case {
  std::vector<std::string> texts;
  std::string value;
  std::string expected;  // With # for the marker. Empty if nothing changes.
};

void expect_all(const std::vector<Case>& cases) {
  for (const auto& [texts, value, pattern] : cases) {
    std::string expected = pattern.empty() ? value : "";
    for (const char c : pattern) expected += c == '#' ? kForgotten : std::string_view(&c, 1);
    EXPECT_EQ(redacted(Redactor(texts, Bounds::kInsideWords), value), expected)
        << texts[0] << " in " << value;
  }
}

TEST(Redactor, LooksThroughEscapes) {
  expect_all({
      {{"Zoë"}, R"("a zO\u00EB, Zo\u00eb, Zoë\n")", R"("a #, #, #\n")"},
      {{"a😀/b"}, R"(["a\ud83d\uDE00\/b"])", R"(["#"])"},
      {{"say \"hi\"\n"}, R"("I say \"hi\"\n!")", R"("I #\n!")"},
      {{R"(C:\new\)"}, R"("in C:\\new\\x")", R"("in #x")"},
      {{R"(Ab\)"}, R"(["\\u0041b\\"])", R"(["#"])"},
      {{"café"}, R"(plain caf\u00e9 and caf\\u00e9)", "plain # and #"},
      {{"nice"}, R"(C:\nice)", R"(C:\#)"},
      {{"nice"}, R"("C:\\nice")", R"("C:\\#")"},
      {{"nice"}, R"("\nice")", ""},
      {{"nice"}, R"("{\"a\":\"\\nice\"}")", ""},
      {{"00e9"}, R"("\u00e9")", ""},
      {{"\xA9"}, "é", ""},
      {{"secret"}, "\xFFsecret\x80", "\xFF#\x80"},
  });
}

TEST(Redactor, JoinsCopiesAndLeavesNoNewOne) {
  expect_all({
      {{"abc", "cde", "fg"}, "xabcdefgx abc", "x#x #"},
      {{"b", "d", "abcde"}, "abcde abcd", "# a#c#"},
      {{"aa"}, "aaaaa", "#"},
      {{"got"}, "I got [forgotten]", "I # #"},
      {{"[forgotten]"}, "[forgotten] [forgotten]", ""},
      {{"n]b"}, "x n]bbb y", "x # y"},
      {{"one", "a [f"}, R"(["it is a one"])", R"(["it is #"])"},
      {{"n]b"}, "[1,\"x n]" + std::string(100'000, 'b') + "\"]", R"([1,"#"])"},
  });
}

TEST(Redactor, KeepsJsonValid) {
  expect_all({
      {{"2345"}, R"({"a2345": -12345.6e2, "b":2})", R"({"a#": "#", "b":2})"},
      {{"2345"}, R"("{\"a\": 123456}")", R"("{\"a\": \"#\"}")"},
      {{"2345"}, R"("\"[123456]\"")", R"("\"[\\\"#\\\"]\"")"},
      {{"2345"}, R"("123456")", R"("1#6")"},
      {{R"({"a":[1,"é"]})"}, R"([{ "a": [1, "\u00e9"] }, 2])", R"(["#", 2])"},
      {{R"({"a":1})"}, R"("[{\"a\": 1}]")", R"("[\"#\"]")"},
      {{R"({"a":1})"}, R"("see {\"a\":1}")", R"("see #")"},
      {{R"({"a":1})", "a"}, R"({"a":1})", R"("#")"},
      {{R"({"a":1})"}, R"({"a":1,"b":2})", ""},
      {{"[1,2]"}, "[[12],[1,2]]", R"([[12],"#"])"},
      {{R"(a","b)"}, R"(["a","b"])", ""},
      {{R"("to be")"}, R"(["\"to be\""])", R"(["#"])"},
      {{"true", "ul", "als"}, "[true,null,false]", ""},
  });
}

TEST(Redactor, KeepsTheShapeOfAMessage) {
  expect_all({
      {{"user", "content"},
       R"({"role":"user","content":"user","contents":"content"})",
       R"({"role":"user","content":"#","#s":"#"})"},
      {{"ex"}, R"({"type":"text","text":"text"})", R"({"type":"text","text":"t#t"})"},
      {{"spy"}, R"({"role":"spy","type":"spy"})", R"({"role":"#","type":"#"})"},
  });
}

TEST(Redactor, SaysWhenNothingIsLeft) {
  const Redactor redactor({"1234"}, Bounds::kInsideWords, "[gone]");
  for (const char* value : {"1234", "912345", R"( "\u0031234" )", R"(\u0031234)"}) {
    EXPECT_TRUE(redactor.redact(value).value().nothing_left) << value;
  }
  for (const char* value : {"[1234]", R"("12345")", "a 1234"}) {
    EXPECT_FALSE(redactor.redact(value).value().nothing_left) << value;
  }
  EXPECT_EQ(redacted(redactor, "a 1234"), "a [gone]");
}

std::string random_text(const std::vector<std::string>& pieces, size_t count,
                        std::mt19937& random) {
  std::string text;
  while (count-- > 0) text += pieces[random() % pieces.size()];
  return text;
}

TEST(Redactor, CutsExactlyTheCopyUnderAnyEscapingAndNesting) {
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    const std::string secret =
        "Q" + random_text({"n", "u", "7", "\\", "\"", "/", "\n", "é", "东", "😀"}, 6, random) + "z";
    const size_t layers = 1 + random() % kLayersMax;
    std::string value = testing::nest_at_random("é\t" + secret + " \"end\"", layers, random);
    value = redacted(Redactor({secret}), value);
    for (size_t layer = 0; layer < layers; ++layer) {
      ASSERT_FALSE(json::check(value)) << value;
      ASSERT_EQ(json::View(value)["n"].raw(), "1.50");
      value = json::View(value)["k"].text();
    }
    ASSERT_EQ(value, "é\t[forgotten] \"end\"") << secret;
  }
}

TEST(Redactor, AgreesWithAPlainSearchForManyTexts) {
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> texts(1 + random() % 6);
    for (std::string& text : texts) text = random_text({"a", "b", "C"}, 2 + random() % 5, random);
    const std::string value = random_text({"a", "A", "b", "c"}, 60, random);
    std::vector<bool> covered(value.size());
    for (const std::string& text : texts) {
      for (size_t at = 0; at < value.size(); ++at) {
        if (ascii_lower(value.substr(at, text.size())) != ascii_lower(text)) continue;
        for (size_t i = 0; i < text.size(); ++i) covered[at + i] = true;
      }
    }
    std::string expected;
    for (size_t at = 0; at < value.size(); ++at) {
      if (!covered[at]) expected += value[at];
      if (covered[at] && (at == 0 || !covered[at - 1])) expected += kForgotten;
    }
    ASSERT_EQ(redacted(Redactor(texts, Bounds::kInsideWords), value), expected);
  }
}

TEST(Redactor, SettlesOnTextsMadeOfSyntaxAndMarker) {
  const std::vector<std::string> pieces = {"\\", "\"", "[", "]",       "1",
                                           ",",  "n",  "f", "\\u005c", "[forgotten]"};
  std::mt19937 random(3);
  for (int round = 0; round < 20'000 && !HasFailure(); ++round) {
    const Redactor redactor({random_text(pieces, 1 + random() % 3, random),
                             random_text(pieces, 1 + random() % 3, random)});
    const std::string text = random_text(pieces, 1 + random() % 8, random);
    redacted(redactor, testing::nest_at_random(text, random() % 3, random));
  }
}

TEST(Redactor, PassesOverShortTextsInsideBase64) {
  const std::string run = std::string(70, 'Q') + "aDaLovelace" + std::string(70, '7');
  const std::string slug = std::string(130, 'x') + "-";
  expect_all({
      {{"Ada"}, "Ada " + run + "+/ada== ada", "# " + run + "+/ada== #"},
      {{"Ada"}, "\"" + run + "\\/ada\"", ""},
      {{"Ada"}, run + "-_ada", ""},
      {{"Lovelace"}, run, std::string(70, 'Q') + "aDa#" + std::string(70, '7')},
      {{"7 ok"}, run + " ok", run.substr(0, run.size() - 1) + "#"},
      {{"Ada"}, "QQQaDa777", "QQQ#777"},
      {{"Ada"}, slug + "ada", slug + "#"},
  });
}

}  // namespace
}  // namespace ctxvc::privacy
