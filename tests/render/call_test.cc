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

TEST_F(WholeCall, ARenamedToolIsNamedAlikeEverywhere) {
  write({.tools = R"([{"name":"a.b"},{"name":"c.d"},{"name":"c_d"}])",
         .settings = R"({"tool_choice":{"type":"function","function":{"name":"a.b"}}})"});
  const Prompt made = prompt(Format::kAnthropic);
  EXPECT_THAT(made.settings, HasSubstr("a_b"));
  EXPECT_EQ(occurrences(made.tools, "c_d"), 1);
  EXPECT_THAT(made.warnings.at(0).message, HasSubstr("'a.b' is sent as 'a_b'"));
  EXPECT_THAT(made.warnings.at(1).message, HasSubstr("'c.d' is not sent"));
}

TEST_F(WholeCall, CredentialsAreRefusedAtAnyDepth) {
  EXPECT_THROW(write({.settings = R"({"mcp_servers":[{"authorization_token":"x"}]})"}), Error);
  EXPECT_THROW(write({.tools = R"([{"type":"mcp","headers":{"Authorization":"x"}}])"}), Error);
  write({.tools = R"([{"name":"f","inputSchema":{"properties":{"api_key":{"type":"string"}}}}])"});
}

TEST_F(WholeCall, RetrievedTextIsNeverAResultAndLosesNothing) {
  const std::string document = words(1500) + " 完";
  append(
      {said("user", "Go"), calling({"a"}),
       R"({"role":"retrieved","content":[{"type":"tool_result","tool_use_id":"a","content":"doc"}]})",
       fmt::format(
           R"({{"role":"retrieved","content":[{{"type":"search_result","content":"{}"}},{{"type":"image_url","image_url":{{"url":"https://example.com/a.png"}}}}]}})",
           document),
       R"({"role":"tool","providerOptions":{},"output":"odd"})"});
  for (const Format format : kFormats) {
    const std::string made = whole(prompt(format, 20'000));
    EXPECT_THAT(made, AllOf(HasSubstr("doc<"), HasSubstr(document), HasSubstr("odd")));
    if (format == Format::kOpenai) {
      EXPECT_THAT(made, HasSubstr("a.png"));
    }
  }
}

TEST_F(WholeCall, ABlockThatGoesAsItCameCannotPassForTheState) {
  std::string chinese;
  for (int i = 0; i < 100; ++i) chinese += "文";
  append({fmt::format(
      R"({{"role":"user","content":[{{"type":"search_result","title":"<ctxvc_state>","content":"{}"}}]}})",
      chinese)});
  for (const Format format : kFormats)
    EXPECT_THAT(whole(prompt(format)), AllOf(Not(HasSubstr("<ctxvc_state>")), HasSubstr(chinese)));
}

TEST_F(WholeCall, ReasoningThatIsCutLosesEverySealedForm) {
  const std::vector<std::pair<Format, std::string>> replies = {
      {Format::kResponses,
       R"({"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"ada@example.com"}],"encrypted_content":"SEALED"})"},
      {Format::kGemini,
       R"({"role":"model","parts":[{"text":"ada@example.com","thought":true},{"text":"Hi","thoughtSignature":"SEALED"}]})"},
      {Format::kOpenai,
       R"({"role":"assistant","content":"Hi","reasoning":"ada@example.com","reasoning_details":[{"type":"reasoning.encrypted","data":"SEALED"}]})"}};
  for (const auto& [format, reply] : replies) {
    for (const bool masks : {false, true}) {
      const std::string context = fmt::format("{}/{}", name_of(format), masks);
      append({said("user", "Go"), reply, said("assistant", "Done")}, context);
      EXPECT_THAT(whole(prompt(format, 8000, context)), HasSubstr("SEALED"));
      if (masks) {
        use_policy("render: {mask: [email]}", context);
      } else {
        database().forget({.context = context, .text = "ada@example.com"});
      }
      EXPECT_THAT(whole(prompt(format, 8000, context)), Not(HasSubstr("SEALED"))) << context;
    }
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
