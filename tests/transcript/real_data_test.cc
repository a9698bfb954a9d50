#include "base/json.h"
#include "tests/support/files.h"
#include "tests/transcript/reading.h"

namespace ctxvc::transcript {
namespace {

struct Sample {
  const char* file;
  size_t conversations;
  size_t messages;
  size_t problems = 0;
};

constexpr Sample kSamples[] = {
    {"conversations.jsonl", 107, 2562},
    {"native/anthropic-multiple_parallel_tool_calls.json", 1, 4},
    {"native/anthropic-tool_with_thinking.json", 1, 3},
    {"native/claude-code-sanitised.jsonl", 1, 17,
     2},  // The session id changes, and times are blanked.
    {"native/claude-code-todowrite.jsonl", 1, 11},
    {"native/codex-cleanup.jsonl", 1, 8, 1},     // Its first line is junk.
    {"native/codex-sanitised.jsonl", 1, 21, 1},  // Some times are blanked.
    {"native/openai-finetune-function-call.jsonl", 20, 60},
    {"native/openai-finetune-toy-chat.jsonl", 3, 8},
    {"native/sharegpt-glaive-zh.json", 20, 118},
    {"native/swe-agent.traj", 1, 24},
    {"native/tau-bench-airline.json", 3, 104},
};

TEST(RealData, EveryMessageIsRead) {
  for (const Sample& sample : kSamples) {
    SCOPED_TRACE(sample.file);
    const auto path = testing::real_data(sample.file);
    if (!path) GTEST_SKIP() << "CTXVC_DATA is not set";
    const Reading reading(testing::read_file(*path));
    size_t count = 0;
    for (const auto& [name, messages] : reading.conversations) {
      count += messages.size();
      for (const std::string& message : messages) EXPECT_FALSE(json::check(message)) << message;
    }
    EXPECT_EQ(reading.conversations.size(), sample.conversations);
    EXPECT_EQ(count, sample.messages);
    EXPECT_THAT(reading.problems, ::testing::SizeIs(sample.problems));
  }
}

}  // namespace
}  // namespace ctxvc::transcript
