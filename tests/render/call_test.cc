#include "engine/database/database.h"
#include "tests/render/checks.h"

namespace ctxvc::testing {

namespace {

using WholeCall = RenderTest;

constexpr std::string_view kSchema = R"({"type":"object","properties":{"id":{"type":"string"}}})";

TEST_F(WholeCall, ToolsOfAnyShapeGiveTheSameDefinitions) {
  const Strings shapes = {
      R"([{"type":"function","function":{"name":"look","description":"Sees","parameters":%}}])",
      R"([{"name":"look","description":"Sees","input_schema":%}])",
      R"([{"type":"function","name":"look","description":"Sees","parameters":%,"strict":false}])",
      R"([{"functionDeclarations":[{"name":"look","description":"Sees","parametersJsonSchema":%}]}])",
      R"([{"name":"look","description":"Sees","inputSchema":%}])",
      R"([{"toolSpec":{"name":"look","description":"Sees","inputSchema":{"json":%}}}])"};
  const auto filled = [](std::string shape) { return shape.replace(shape.find('%'), 1, kSchema); };
  for (const std::string& shape : shapes) {
    write({.tools = filled(shape)});
    for (size_t i = 1; i < kFormats.size(); ++i)
      EXPECT_EQ(prompt(kFormats.at(i)).tools, filled(shapes[i - 1])) << shape;
    EXPECT_THAT(prompt().text, ::testing::StartsWith("<tools>"));
  }
}

TEST_F(WholeCall, AProvidersOwnToolGoesOnlyToIt) {
  write({.tools = R"([{"type":"web_search_20250305","name":"web_search"}])"});
  EXPECT_THAT(prompt(Format::kAnthropic).tools, HasSubstr("web_search"));
  EXPECT_EQ(prompt(Format::kOpenai).tools, "");
  EXPECT_THAT(prompt(Format::kOpenai).warnings.at(0).message,
              HasSubstr("'web_search' is not sent"));
}

TEST_F(WholeCall, SettingsAreConvertedAndLossesAreNamed) {
  const std::string given =
      R"({"model":"m","max_completion_tokens":9,"stop":"END","n":2,"tool_choice":{"type":"function","function":{"name":"look"}}})";
  write({.settings = given});
  EXPECT_EQ(prompt(Format::kOpenai).settings, given);
  EXPECT_EQ(
      prompt(Format::kAnthropic).settings,
      R"({"model":"m","max_tokens":9,"stop_sequences":["END"],"tool_choice":{"type":"tool","name":"look"}})");
  EXPECT_EQ(
      prompt(Format::kGemini).settings,
      R"({"model":"m","maxOutputTokens":9,"stopSequences":["END"],"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["look"]}}})");
  EXPECT_THAT(prompt(Format::kAnthropic).warnings.at(0).message, HasSubstr("'n' is not sent"));
}

TEST_F(WholeCall, TheyAreStoredOnceVersionedMergedAndCounted) {
  const std::string tools = fmt::format(R"([{{"name":"look","description":"{}"}}])", words(100));
  write({.append = {said("user", "Go")}, .tools = tools});
  write({.append = {said("assistant", "Yes")}, .tools = tools});
  EXPECT_EQ(history()[0].summary, "assistant: Yes");
  EXPECT_GT(prompt(Format::kOpenai).spent.tools, 200);
  EXPECT_FAILS(prompt(Format::kOpenai, 100), kInvalid, "for tools");

  branch("try");
  write({.options = {.branch = "try"}, .tools = "[]", .settings = R"({"model":"secret-model"})"});
  committed(try_merge("try"));
  EXPECT_EQ(read().tools, "");
  EXPECT_EQ(read("main~1").tools, tools);
  EXPECT_EQ(database().diff({kContext, "main~1", "main"}).tools,
            std::pair(tools, std::string("[]")));
  EXPECT_EQ(database().show({.context = kContext, .since = "main~1"}).tools, "[]");
  database().forget({.context = kContext, .text = "secret-model", .grace = {}});
  EXPECT_FALSE(any_row_holds("secret-model"));
  EXPECT_THAT(damage(), ::testing::IsEmpty());
}

TEST_F(WholeCall, BadOnesAreRefused) {
  EXPECT_FAILS(write({.tools = R"([{"description":"x"}])"}), kInvalid, "tools[0] has no name");
  EXPECT_FAILS(write({.tools = "{}"}), kInvalid, "give a list");
  EXPECT_FAILS(write({.settings = R"({"api_key":"k"})"}), kInvalid, "keep credentials");
  EXPECT_FAILS(write({.settings = R"({"messages":[]})"}), kInvalid, "which the prompt gives");
}

TEST_F(WholeCall, RetrievedTextLastsForItsTurn) {
  append({said("retrieved", "before <b>"), said("user", "Go"), said("retrieved", words(2000))});
  for (const Format format : kFormats) {
    const Prompt made = prompt(format, 500);
    EXPECT_THAT(whole(made),
                AllOf(HasSubstr("<retrieved>before &lt;b&gt;</retrieved>"), HasSubstr("w1999")));
    EXPECT_LE(made.messages.size(), 1);
  }
  append({said("assistant", "Yes"), said("user", "More")});
  for (const Format format : kFormats)
    EXPECT_THAT(whole(prompt(format)), Not(HasSubstr("retrieved")));
}

TEST_F(WholeCall, ACallersCacheMarksAreKeptAndThereAreNeverOverFour) {
  const auto marked = [](std::string_view ttl) {
    return fmt::format(
        R"({{"role":"user","content":[{{"type":"text","text":"{}","cache_control":{{"type":"ephemeral","ttl":"{}"}}}}]}})",
        words(5), ttl);
  };
  write(
      {.append = {said("system", words(300)), marked("1h")}, .set = {{.key = "k", .value = "1"}}});
  EXPECT_THAT(prompt(Format::kAnthropic).system, HasSubstr(R"("ttl":"1h")"));
  for (size_t marks = 2; marks < 8; ++marks) {
    append({said("assistant", "Yes"), marked("5m")});
    const std::string text = whole(prompt(Format::kAnthropic));
    EXPECT_EQ(occurrences(text, "cache_control"), 4);
    EXPECT_EQ(occurrences(text, R"("5m")"), marks <= 4 ? marks - 1 : 3);
  }
}

TEST_F(WholeCall, APersonalFieldCanBeShown) {
  use_policy(
      "fields: {knowledge: {own: {pii: true, show: true}, other: {pii: true}}}\nrender: {mask: "
      "[email]}");
  write({.set = {{.key = "own", .value = R"("ada@example.com")"},
                 {.key = "other", .value = R"("Elm Road")"}}});
  EXPECT_THAT(prompt().text, AllOf(HasSubstr("ada@example.com"), Not(HasSubstr("Elm"))));
  EXPECT_TRUE(database().get(kContext, "own", "").fact->pii);
}

}  // namespace

}  // namespace ctxvc::testing
