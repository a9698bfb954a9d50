#include "tests/render/checks.h"

namespace ctxvc::testing {
namespace {

using StoredShapes = RenderTest;

TEST_F(StoredShapes, OneExchangeRendersAlikeHoweverItWasStored) {
  const std::string calling =
      R"({"role":"assistant","content":null,"tool_calls":[{"id":"call00001","type":"function",)"
      R"("function":{"name":"sky","arguments":"{\"at\":1.10}"}}]})";
  const Strings openai = {said("system", "Help"), said("user", "Rain?"), calling,
                          result("call00001", "wet"), said("assistant", "Yes")};
  const auto constructed = [](std::string_view name, std::string_view members) {
    return fmt::format(R"({{"lc":1,"type":"constructor","id":["langchain","{}"],"kwargs":{{{}}}}})",
                       name, members);
  };
  const std::map<std::string, Strings> shapes = {
      {"openai", openai},
      {"legacy",
       {openai[0], openai[1],
        R"({"role":"assistant","function_call":{"name":"sky","arguments":"{\"at\":1.10}"},"weight":0})",
        R"({"role":"function","name":"sky","content":"wet"})", openai[4]}},
      {"anthropic",
       {openai[0], R"({"role":"user","content":[{"type":"text","text":"Rain?"}]})",
        R"({"role":"assistant","content":[{"type":"tool_use","id":"call00001","name":"sky","input":{"at":1.10}}]})",
        R"({"role":"user","content":[{"type":"tool_result","tool_use_id":"call00001",
            "content":[{"type":"text","text":"wet"}]}]})",
        openai[4]}},
      {"responses",
       {said("developer", "Help"),
        R"({"type":"message","role":"user","content":[{"type":"input_text","text":"Rain?"}]})",
        R"({"type":"reasoning","summary":[],"encrypted_content":"x"})",
        R"({"type":"function_call","call_id":"call00001","name":"sky","arguments":"{\"at\":1.10}"})",
        R"({"type":"function_call_output","call_id":"call00001","output":"wet"})",
        R"({"type":"message","role":"assistant","content":[{"type":"output_text","text":"Yes"}]})"}},
      {"bedrock",
       {openai[0], R"({"role":"user","content":[{"text":"Rain?"}]})",
        R"({"role":"assistant","content":[{"toolUse":{"toolUseId":"call00001","name":"sky","input":{"at":1.10}}}]})",
        R"({"role":"user","content":[{"toolResult":{"toolUseId":"call00001","content":[{"text":"wet"}]}}]})",
        R"({"role":"assistant","content":[{"text":"Yes"}]})"}},
      {"gemini",
       {openai[0], R"({"role":"user","parts":[{"text":"Rain?"}]})",
        R"({"role":"model","parts":[{"function_call":{"name":"sky","args":{"at":1.10}},"text":null}]})",
        R"({"role":"user","parts":[{"functionResponse":{"name":"sky","response":{"output":"wet"}}}]})",
        R"({"role":"model","parts":[{"text":"Yes"}]})"}},
      {"gemini-cli",
       {openai[0], R"({"id":"1","timestamp":"t","type":"user","content":[{"text":"Rain?"}]})",
        R"({"id":"2","type":"gemini","content":"","toolCalls":[{"id":"call00001","name":"sky","args":{"at":1.10},
            "result":[{"functionResponse":{"id":"call00001","name":"sky","response":{"output":"wet"}}}]}]})",
        R"({"id":"3","timestamp":"t","type":"info","content":"Saved."})",
        R"({"id":"4","type":"gemini","content":"Yes"})"}},
      {"ai-sdk",
       {openai[0], openai[1],
        R"({"role":"assistant","content":[{"type":"tool-call","toolCallId":"call00001","toolName":"sky","input":{"at":1.10}}]})",
        R"({"role":"tool","content":[{"type":"tool-result","toolCallId":"call00001","toolName":"sky","output":{"type":"text","value":"wet"}}]})",
        openai[4]}},
      {"ai-sdk-ui",
       {openai[0], R"({"id":"1","role":"user","parts":[{"type":"text","text":"Rain?"}]})",
        R"({"id":"2","role":"assistant","parts":[{"type":"step-start"},{"type":"tool-sky","toolCallId":"call00001",
            "state":"output-available","input":{"at":1.10},"output":"wet"},{"type":"step-start"},{"type":"text","text":"Yes"}]})"}},
      {"opencode",
       {openai[0], R"({"info":{"role":"user"},"parts":[{"type":"text","text":"Rain?"}]})",
        R"({"info":{"role":"assistant"},"parts":[{"type":"tool","callID":"call00001","tool":"sky",
            "state":{"status":"completed","input":{"at":1.10},"output":"wet"}},{"type":"step-finish"}]})",
        R"({"info":{"role":"assistant"},"parts":[{"type":"text","text":"Yes"}]})"}},
      {"langchain",
       {R"({"type":"system","data":{"content":"Help"}})",
        R"({"type":"human","content":"Rain?","name":null})",
        R"({"type":"ai","content":[{"type":"tool_use","id":"call00001","name":"sky","input":{"at":1.10}}],
            "tool_calls":[{"name":"sky","args":{"at":1.10},"id":"call00001","type":"tool_call"}]})",
        R"({"type":"tool","data":{"content":"wet","tool_call_id":"call00001"}})",
        R"({"type":"ai","content":"Yes"})"}},
      {"constructors",
       {constructed("SystemMessage", R"("content":"Help")"),
        constructed("HumanMessage", R"("content":"Rain?")"),
        constructed(
            "AIMessageChunk",
            R"("content":"","tool_calls":[{"name":"sky","args":{"at":1.10},"id":"call00001"}])"),
        constructed("ToolMessage", R"("content":"wet","tool_call_id":"call00001")"),
        constructed("AIMessage", R"("content":"Yes")")}}};
  for (const auto& [name, messages] : shapes) append(messages, name);
  EXPECT_EQ(prompt(Format::kOpenai, 8000, "openai").messages, openai);
  for (const auto& [name, messages] : shapes) {
    EXPECT_EQ(read("", name).turn, 1) << name;
    for (const Format format : kFormats) {
      // Its own format gives it back as it came.
      if (name == name_of(format)) continue;
      EXPECT_EQ(whole(prompt(format, 8000, name)), whole(prompt(format, 8000, "openai"))) << name;
    }
  }
}

TEST_F(StoredShapes, EachFormatGetsItsOwnBackAsItCame) {
  const std::map<Format, Strings> own = {
      {Format::kOpenai,
       {said("user", "Go"),
        R"({"role":"assistant","content":null,"reasoning_content":"Hm","x_vendor":{"a":1.10},"tool_calls":[{"id":"functions.look:0",
            "type":"function","function":{"name":"look","arguments":"{ }"},"extra_content":{"google":{"thought_signature":"c2ln"}}},
            {"id":"c","type":"custom","custom":{"name":"run","input":"ls"}}]})",
        result("functions.look:0", "seen"), result("c", "ran")}},
      {Format::kAnthropic,
       {R"({"role":"user","content":[{"type":"document","source":{"type":"text","media_type":"text/plain","data":"Sky."},
            "citations":{"enabled":true}},{"type":"text","text":"Go"}]})",
        R"({"role":"assistant","content":[{"type":"redacted_thinking","data":"c2ln"},
            {"type":"server_tool_use","id":"s","name":"web_search","input":{}},{"type":"new_kind","a":1},
            {"type":"text","text":"Blue \n","citations":[{"type":"char_location"}]},{"type":"text","text":"it is"},
            {"type":"tool_use","id":"p","name":"look","input":{},"toolset_name":"eyes"}]})",
        R"({"role":"user","content":[{"type":"tool_result","tool_use_id":"p","is_error":false,
            "content":[{"type":"tool_reference","tool_name":"x"},{"type":"text","text":"a"}]}]})"}},
      {Format::kResponses,
       {said("user", "Go"),
        R"({"type":"reasoning","id":"rs","summary":[],"encrypted_content":"c2ln"})",
        R"({"type":"web_search_call","id":"ws","status":"completed","action":{"type":"search"}})",
        R"({"type":"message","id":"m","role":"assistant","status":"completed","phase":"commentary",
            "content":[{"type":"output_text","text":"Wait","annotations":[]}]})",
        R"({"type":"function_call","id":"fc","call_id":"p","name":"look","arguments":"{}","namespace":"n"})",
        R"({"type":"shell_call","id":"sh","call_id":"q","action":{"commands":["ls"]}})",
        R"({"type":"function_call_output","call_id":"p","output":"seen"})",
        R"({"type":"shell_call_output","call_id":"q","output":[{"stdout":"a","stderr":"","outcome":{"type":"exit","exit_code":0}}]})"}},
      {Format::kGemini,
       {R"({"role":"user","parts":[{"text":"Go"}]})",
        R"({"role":"model","parts":[{"text":"Hm","thought":true},{"executableCode":{"code":"1"}},
            {"functionCall":{"id":"p","name":"a.b","args":{}},"thoughtSignature":"c2ln"},{"functionCall":{"name":"c","args":{}}}]})",
        R"({"role":"user","parts":[{"functionResponse":{"id":"p","name":"a.b","response":{"left":4}}},
            {"functionResponse":{"name":"c","response":{"result":"x"}}}]})"}},
      {Format::kAiSdk,
       {said("user", "Go"),
        R"({"role":"assistant","content":[{"type":"reasoning","text":"Hm","providerOptions":{"anthropic":{"signature":"c2ln"}}},
            {"type":"tool-call","toolCallId":"p","toolName":"look","input":{},"providerOptions":{"openai":{"itemId":"fc"}}}]})",
        R"({"role":"tool","content":[{"type":"tool-result","toolCallId":"p","toolName":"look","output":{"type":"json","value":[4]}}]})"}}};
  for (const auto& [format, messages] : own) {
    append(messages, name_of(format));
    const Prompt made = prompt(format, 8000, name_of(format));
    ASSERT_EQ(made.messages.size(), messages.size()) << whole(made);
    for (size_t i = 0; i < messages.size(); ++i) {
      EXPECT_TRUE(json::equivalent(json::View(made.messages[i]), json::View(messages[i])))
          << made.messages[i];
    }
    EXPECT_THAT(made.warnings, ::testing::IsEmpty());
    for (const Format other : kFormats) {
      if (other == format || other == Format::kXml) continue;
      EXPECT_THAT(prompt(other, 8000, name_of(format)).warnings, Not(::testing::IsEmpty()))
          << name_of(format) << name_of(other);
    }
  }
}

TEST_F(StoredShapes, ASignatureReachesItsProviderFromAnyShape) {
  const std::string call =
      R"("tool_calls":[{"id":"p","type":"function","function":{"name":"look","arguments":"{}"})";
  const std::string thinking = R"({"type":"thinking","thinking":"Hm","signature":"c2ln"})";
  const std::vector<std::pair<Format, std::string>> replies = {
      {Format::kAnthropic,
       R"({"role":"assistant","thinking_blocks":[)" + thinking + "]," + call + "}]}"},
      {Format::kAnthropic, R"({"type":"ai","content":[)" + thinking + "]," + call + "}]}"},
      {Format::kAnthropic,
       R"({"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"Hm","signature":"c2ln"}}},
                              {"toolUse":{"toolUseId":"p","name":"look","input":{}}}]})"},
      {Format::kGemini, R"({"role":"assistant",)" + call +
                            R"(,"extra_content":{"google":{"thought_signature":"c2ln"}}}]})"},
      {Format::kGemini,
       R"({"type":"ai","content":"","additional_kwargs":{"__gemini_function_call_thought_signatures__":{"p":"c2ln"}},)" +
           call + "}]}"}};
  for (size_t i = 0; i < replies.size(); ++i) {
    const std::string context = std::to_string(i);
    append({said("user", "Go"), replies[i].second, result("p", "seen")}, context);
    for (const Format format : {replies[i].first, Format::kAiSdk}) {
      EXPECT_THAT(whole(prompt(format, 8000, context)), HasSubstr("ignature\":\"c2ln\"")) << i;
    }
    EXPECT_THAT(whole(prompt(Format::kResponses, 8000, context)), Not(HasSubstr("c2ln")));
  }
}

TEST_F(StoredShapes, AResponsesBookkeepingAndACallersOwnFieldsAreNotSent) {
  append(
      {R"({"role":"user","content":"Hi","timestamp":"t","customer":7})",
       R"({"id":"msg","type":"message","role":"assistant","model":"m","stop_reason":"end_turn","usage":{},
              "content":[{"type":"text","text":"Hello"}]})",
       said("user", "Well?"),
       R"({"role":"assistant","content":"Yes","refusal":null,"annotations":[],"timestamp":"t"})"});
  EXPECT_THAT(prompt(Format::kOpenai).messages,
              ElementsAre(said("user", "Hi"), said("assistant", "Hello"), said("user", "Well?"),
                          said("assistant", "Yes")));
  EXPECT_THAT(whole(prompt(Format::kAnthropic)),
              Not(::testing::ContainsRegex("usage|timestamp|customer")));
}

TEST_F(StoredShapes, AnUnknownShapeIsItsJsonText) {
  append({R"({"event":"click","x":1.10})"});
  EXPECT_EQ(prompt().text, "<user>{\"event\":\"click\",\"x\":1.10}</user>\n");
}

TEST_F(StoredShapes, BrokenPairsAreMendedAndNothingIsLost) {
  append({said("user", "Go"), calling({"p", "q"}), said("assistant", "Waiting"),
          result("q", "late"), result("nobody", "stray")});
  EXPECT_THAT(
      prompt(Format::kOpenai).messages,
      ElementsAre(said("user", "Go"), calling({"p", "q"}), result("p", "[no result was recorded]"),
                  result("q", "late"), said("assistant", "Waiting"),
                  said("user", "<tool_result>stray</tool_result>\n")));
  EXPECT_EQ(prompt(Format::kAnthropic).omitted.messages, 0);
}

TEST_F(StoredShapes, APromptIsValidUnicodeWhateverWasStored) {
  append(
      {R"({"role":"user","content":"a\u0000b x\ud83d \ud83d\ude00"})",
       R"({"role":"assistant","content":[{"type":"tool_use","id":"p","name":"t","input":{"k":"\udc00"}}]})"});
  set({.key = "half", .value = R"("y\ud83d")"});
  EXPECT_THAT(prompt().text,
              ::testing::AllOf(HasSubstr("a\uFFFDb x\uFFFD 😀"), HasSubstr("y\uFFFD")));
  EXPECT_THAT(whole(prompt(Format::kOpenai)), HasSubstr("a\\u0000b x\uFFFD 😀"));
  EXPECT_THAT(whole(prompt(Format::kAnthropic)), HasSubstr("{\"k\":\"\uFFFD\"}"));
}

}  // namespace
}  // namespace ctxvc::testing
