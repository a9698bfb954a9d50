#pragma once

#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "messages/transcript/reader.h"
#include "tests/support/errors.h"

namespace ctxvc::transcript {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Messages = std::vector<std::string>;
using Conversations = std::map<std::string, Messages>;

// All that the reader says of a file with the stem "chat".
struct Reading : Sink {
  explicit Reading(const std::string& text) {
    std::istringstream input(text);
    read(input, "chat", *this);
  }

  void on_run(Run run) override {
    Messages& messages = conversations[run.conversation];
    if (run.position == 0) messages.clear();
    EXPECT_EQ(run.position, messages.size());
    EXPECT_GT(run.messages.size() + run.events.size(), 0);
    events.insert(events.end(), run.events.begin(), run.events.end());
    messages.insert(messages.end(), run.messages.begin(), run.messages.end());
    runs.push_back(std::move(run));
  }

  void on_problem(const Problem& problem) override {
    problems.push_back(fmt::format("{} {}: {}", problem.skipped ? "skipped" : "warning",
                                   problem.line, problem.message));
  }

  void on_progress(uint64_t bytes) override { bytes_read = bytes; }

  Conversations conversations;
  std::vector<Run> runs;
  std::vector<Event> events;
  std::vector<std::string> problems;  // Such as "skipped 3: column 7: ...".
  uint64_t bytes_read = 0;
};

inline void expect_clean(const std::string& text, const Conversations& expected) {
  SCOPED_TRACE(text.substr(0, 500));
  const Reading reading(text);
  EXPECT_EQ(reading.conversations, expected);
  EXPECT_THAT(reading.problems, IsEmpty());
  EXPECT_EQ(reading.bytes_read, text.size());
}

inline std::string join(const Messages& parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) out.append(part).append(separator);
  return out.substr(0, out.size() - separator.size());
}

inline std::string lines(const Messages& parts) { return join(parts, "\n") + "\n"; }
inline std::string list(const Messages& parts) { return "[" + join(parts, ",") + "]"; }

inline std::string user(const std::string& text) {
  return R"({"role":"user","content":")" + text + R"("})";
}

inline std::string record(const Messages& messages, const std::string& id = "") {
  return (id.empty() ? "{" : R"({"id":)" + id + ",") + R"("messages":)" + list(messages) + "}";
}

inline std::string reply(const std::string& id, const Messages& blocks) {
  return R"({"id":")" + id + R"(","role":"assistant","content":)" + list(blocks) + "}";
}

inline std::string block(const std::string& type, const std::string& id) {
  return fmt::format(R"({{"type":"{}","id":"{}","text":""}})", type, id);
}

inline std::string tool_result(const std::string& id) {
  return R"({"role":"user","content":[)" + block("tool_result", id) + "]}";
}

// `members` each end with a comma.
inline std::string claude_line(const std::string& message, const std::string& members = "") {
  return fmt::format(R"({{{}"sessionId":"s","type":"{}","message":{}}})", members,
                     message.starts_with(R"({"role":"user")") ? "user" : "assistant", message);
}

}  // namespace ctxvc::transcript
