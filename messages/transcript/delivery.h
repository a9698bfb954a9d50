#pragma once

#include <string_view>

#include "messages/transcript/reader.h"

namespace ctxvc::transcript {

inline constexpr size_t kProblemsMax = 100;
inline constexpr size_t kRunBytesMax = size_t{1} << 20;  // Unless the run is one message.
inline constexpr size_t kRunMessagesMax = 256;

struct Conversation {
  std::string name;
  uint64_t size = 0;  // Messages so far.
};

// Gathers messages into runs, and bounds what the sink is told.
class Delivery {
 public:
  explicit Delivery(Sink& sink) : sink_(sink) {}

  // `message` is a valid JSON object. One over the size limit is skipped and takes no position.
  void add(Conversation& conversation, std::string_view message, uint64_t line);

  void report(Problem problem);
  void skip(uint64_t line, std::string why) { report({line, std::move(why), true}); }
  void warn(uint64_t line, std::string why) { report({line, std::move(why), false}); }

  // Throws kInvalid if no message was added.
  void finish();

 private:
  void send_run();
  void send_problems();

  Sink& sink_;
  Run run_;
  size_t run_bytes_ = 0;
  // Problems wait for the first message: a file that is no transcript deserves one error.
  bool has_messages_ = false;
  std::vector<Problem> waiting_;
  uint64_t problem_count_ = 0;
  Problem overflow_;  // Stands for all those past the limit.
};

}  // namespace ctxvc::transcript
