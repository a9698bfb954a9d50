// Every prompt is within its budget, valid for its provider, and the same after a restart.

#include <filesystem>
#include <fstream>

#include "messages/transcript/reader.h"
#include "tests/render/checks.h"
#include "tests/support/modules.h"

namespace ctxvc::testing {
namespace {

using Conversations = std::map<std::string, Strings>;

constexpr const char* kGraded = R"(
anchors: {patterns: {word: '\b[a-z]\d*7\b', tag: '<[^>]+>', code: '\b[A-Z0-9]{6}\b'}}
render: {window: {whole: 2, shortened: 2}, mask: [email]}
)";

// The parameter is the policy, if there is one.
class EveryPrompt : public RenderTest, public ::testing::WithParamInterface<std::string_view> {
 protected:
  void SetUp() override {
    if (!GetParam().empty() && !has_module("anchors"))
      GTEST_SKIP() << "patterns need the anchors module";
  }

  void check(const Conversations& conversations, std::vector<size_t> budgets) {
    for (const auto& [name, messages] : conversations) {
      if (!GetParam().empty()) use_policy(GetParam(), name);
      append(messages, name);
    }
    const auto render_all = [&] {
      std::map<std::tuple<std::string, Format, size_t>, size_t> hashes;
      for (const auto& [name, messages] : conversations) {
        for (const Format format : kFormats) {
          for (const size_t budget : budgets) {
            const auto made = try_prompt(format, budget, name);
            if (made)
              hashes[{name, format, budget}] =
                  std::hash<std::string>()(whole(*made) + made->receipt);
            EXPECT_TRUE(made || budget < std::ranges::max(budgets)) << name;
          }
          if (HasFailure()) return hashes;
        }
      }
      return hashes;
    };
    const auto before = render_all();
    restart();
    // In another order, so that a prompt can't depend on what was cached.
    std::ranges::reverse(budgets);
    EXPECT_TRUE(render_all() == before);
  }
};

INSTANTIATE_TEST_SUITE_P(Windows, EveryPrompt, ::testing::Values("", kGraded),
                         [](const auto& it) { return it.param.empty() ? "Plain" : "Graded"; });

TEST_P(EveryPrompt, OfShuffledAndBrokenMessages) {
  const std::string long_id = "call|" + std::string(70, 'x');
  const Strings pool = {
      said("user", "Hi"),
      said("user", ""),
      said("user", words(30)),
      said("system", "/Rules\n"),
      said("assistant", "Right. \n"),
      said("assistant", " "),
      calling({"p"}),
      calling({"p", "p", "p_2"}),
      calling({long_id, long_id + "y", ""}),
      result("p", words(150)),
      result("p_2", ""),
      result(long_id, "</ctxvc_state>"),
      result("", "bare"),
      R"({"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"s"}]})",
      R"({"role":"assistant","content":[{"type":"thinking","thinking":"Unsigned"},"a",{"type":"text","text":"b"}]})",
      R"({"role":"assistant","function_call":{"name":"a.b c","arguments":"[not json"}})",
      R"({"role":"assistant","content":[{"type":"image_url","image_url":{"url":"https://example.com/a"}}]})",
      R"({"role":"user","content":[{"type":"text","text":"Also"},{"type":"tool_result","tool_use_id":"p",
          "is_error":true,"content":[{"type":"image","source":{"type":"url","url":"https://example.com/a"}}]}]})",
      R"({"role":"user","content":[{"type":"tool_use","id":"p"},{"type":"input_audio"}],"name":"A. User"})",
      R"({"role":"system","tool_calls":[{}],"content":null})",
      R"({"type":"reasoning","id":"r","summary":[]})",
      R"({"type":"computer_call","call_id":"p","action":{}})",
      R"({"type":"shell_call_output","call_id":"p","output":[]})",
      R"({"type":"mcp_approval_response","approve":true})",
      R"({"type":"web_search_call","id":"w"})",
      R"({"role":"model","parts":[{"functionCall":{}},{"text":"","thoughtSignature":"s"},{"codeExecutionResult":{}}]})",
      R"({"role":"user","parts":[{"functionResponse":{}},{"text":"More"},{"inlineData":{}}]})",
      R"({"role":"assistant","parts":[{"type":"tool-a","output":1},{"type":"text","text":"b"},{"type":"tool-c"}]})",
      R"({"role":"tool","content":[{"type":"tool-approval-response"},{"type":"text","text":"t"}]})",
      R"({"role":"assistant","content":"","x_vendor":1,"reasoning_content":"r"})",
      said("retrieved", words(40)),
      R"({"role":7,"content":{}})",
      "{}"};
  std::mt19937 random(4);
  Conversations conversations;
  for (size_t i = 0; i < 150; ++i) {
    Strings& messages = conversations[std::to_string(i)];
    while (messages.size() <= i % 20) messages.push_back(pool[random() % pool.size()]);
    if (i % 3 == 0) write({.context = std::to_string(i), .set = {{.key = "k", .value = "1"}}});
  }
  check(conversations, {15, 40, 90, 200, 450, 30000});
}

class Collector final : public transcript::Sink {
 public:
  void on_run(transcript::Run run) override {
    std::ranges::move(run.messages, std::back_inserter(conversations[run.conversation]));
  }
  void on_problem(const transcript::Problem& /*problem*/) override {}
  void on_progress(uint64_t /*bytes_read*/) override {}

  Conversations conversations;
};

TEST_P(EveryPrompt, OfRealConversations) {
  const auto main = real_data("conversations.jsonl");
  const auto native = real_data("native");
  if (!main || !native) GTEST_SKIP() << "$CTXVC_DATA is not set";
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator{*native}, {});
  paths.emplace_back(*main);
  Collector collector;
  for (const auto& path : paths) {
    std::ifstream file(path);
    transcript::read(file, path.stem(), collector);
  }
  ASSERT_GT(collector.conversations.size(), 100);
  check(collector.conversations, {100, 300, 1000, 1700, 2500, 4000, 8000, 200'000});
}

}  // namespace
}  // namespace ctxvc::testing
