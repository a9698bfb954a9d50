#include "messages/transcript/delivery.h"
#include "tests/transcript/reading.h"

namespace ctxvc::transcript {
namespace {

const std::string kFirst = user("a");
const std::string kB = user("b");

TEST(Formats, OneConversationInAnyLayoutTakesTheStem) {
  for (const std::string& text :
       {list({kFirst, kB}), lines({kFirst, kB}), lines({"[", kFirst + ",", kB, "]"}),
        lines({"[" + kFirst, "," + kB + "]"}), lines({R"({"messages":[)", kFirst, ",", kB, "]}"}),
        lines({R"({"messages":)", list({kFirst, kB}), "}"}),
        lines({"{", R"(  "messages": )" + list({kFirst, kB}), "}"})}) {
    expect_clean(text, {{"chat", {kFirst, kB}}});
  }
}

TEST(Formats, ADocumentWithALongLineIsStillADocument) {
  const std::string long_message = user(std::string(600'000, 'x'));
  expect_clean(lines({R"({"messages":[)", long_message + ",", kB, "]}"}),
               {{"chat", {long_message, kB}}});
}

TEST(Formats, RecordsAreNamedByIdOrNumber) {
  const Messages records = {record({kFirst}), record({kB}, R"("caf\u00e9")"),
                            record({kFirst}, "12345678901234567890"), record({kB}, "null")};
  for (const std::string& text :
       {lines(records), list(records), "[\n" + join(records, ",\n") + "\n]"}) {
    expect_clean(text, {{"chat/1", {kFirst}},
                        {"café", {kB}},
                        {"12345678901234567890", {kFirst}},
                        {"chat/4", {kB}}});
  }
}

TEST(Formats, SeveralListsOrDocumentsAreSeveralConversations) {
  expect_clean(lines({list({kFirst}), list({kB})}), {{"chat", {kFirst}}, {"chat/2", {kB}}});
  expect_clean(list({list({kFirst}), list({kB})}), {{"chat/1", {kFirst}}, {"chat/2", {kB}}});
  expect_clean(lines({R"({"messages":[)", kFirst, R"(]}{"messages":[)", kB, "]}"}),
               {{"chat", {kFirst}}, {"chat/2", {kB}}});
}

TEST(Formats, MessagesKeepTheirBytes) {
  const std::string odd =
      R"({"z":123456789012345678901234567890, "role":"user","n":1.0e0,"content":"\ud800\u0000\/]\\"})";
  for (const std::string& text : {odd, record({odd}, R"("chat")"), lines({"[", odd, "]"})}) {
    expect_clean(text, {{"chat", {odd}}});
  }
}

TEST(Formats, AnExportMayHoldMessagesOfAnyShape) {
  const Messages messages = {"{}", R"({"from":"human","value":"hi"})"};
  const Reading reading(record(messages, R"("x")"));
  EXPECT_EQ(reading.conversations.at("x"), messages);
  EXPECT_THAT(reading.problems, ElementsAre(::testing::HasSubstr("will show it as JSON text")));
}

TEST(Formats, ARepeatedIdStartsAgainFromZero) {
  const Reading reading(lines({record({kFirst}, "7"), record({kFirst, kB}, "7")}));
  ASSERT_EQ(reading.runs.size(), 2);
  EXPECT_EQ(reading.runs[1].position, 0);
  EXPECT_EQ(reading.runs[1].line, 2);
  EXPECT_THAT(reading.runs[1].messages, ElementsAre(kFirst, kB));
}

TEST(Formats, AnthropicSystemLeads) {
  for (const std::string system : {R"("Be brief.")", R"([{"type":"text","text":"Be brief."}])"}) {
    expect_clean(fmt::format(R"({{"messages":[{}],"system":{}}})", kFirst, system),
                 {{"chat/1", {R"({"role":"system","content":)" + system + "}", kFirst}}});
  }
  expect_clean(R"({"system":"","messages":[)" + kFirst + "]}", {{"chat/1", {kFirst}}});
}

TEST(Formats, TauBenchAndSweAgent) {
  expect_clean(R"([{"task_id":4,"traj":[)" + kFirst + R"(],"trial":0}])",
               {{"chat/task4-trial0", {kFirst}}});
  expect_clean(lines({R"({"trajectory":[{"action":"ls"}],)", R"("history":[)" + kFirst + "]}"}),
               {{"chat", {kFirst}}});
}

TEST(Formats, ShareGptBecomesOpenAi) {
  const std::string calls =
      R"({"role":"assistant","content":null,"tool_calls":[)"
      R"({"id":"call_1","type":"function","function":{"name":"f","arguments":"{\"x\":1.50}"}},)"
      R"({"id":"call_2","type":"function","function":{"name":"g","arguments":"{}"}}]})";
  expect_clean(
      R"([{"conversations":[
        {"from":"Human","value":"a"},
        {"from":"function_call",
         "value":"[{\"name\":\"f\",\"arguments\":{\"x\": 1.50}},{\"name\":\"g\"}]"},
        {"from":"observation","value":"1"},
        {"from":"observation","value":{"y": 2}},
        {"from":"observation","value":"unasked"},
        {"from":"function_call","value":"f x"},
        {"from":"gpt","value":"\u00e9","weight":0}]}])",
      {{"chat/1",
        {kFirst, calls, R"({"role":"tool","content":"1","tool_call_id":"call_1"})",
         R"({"role":"tool","content":"{\"y\":2}","tool_call_id":"call_2"})",
         R"({"role":"tool","content":"unasked"})", R"({"role":"assistant","content":"f x"})",
         R"({"role":"assistant","content":"\u00e9","weight":0})"}}});
}

TEST(Formats, RunsAreBoundedByCountAndSize) {
  const Reading many(lines(Messages(kRunMessagesMax + 1, kFirst)));
  ASSERT_EQ(many.runs.size(), 2);
  EXPECT_EQ(many.runs[1].position, kRunMessagesMax);
  EXPECT_EQ(many.runs[1].line, kRunMessagesMax + 1);

  const std::string large = user(std::string(kRunBytesMax, 'x'));
  const Reading sized(list({kFirst, large, kFirst, kB}));
  ASSERT_EQ(sized.runs.size(), 3);
  EXPECT_THAT(sized.runs[2].messages, ElementsAre(kFirst, kB));
}

}  // namespace
}  // namespace ctxvc::transcript
