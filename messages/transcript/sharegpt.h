#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "base/json_view.h"
#include "base/json_writer.h"

namespace ctxvc::transcript {

// Turns the `from` and `value` turns of one ShareGPT conversation into OpenAI messages.
class ShareGpt {
 public:
  static bool is_turn(json::View value) { return value["from"].is_string() && value["value"]; }

  // Call in order. A call's id depends only on what precedes it.
  std::string to_message(json::View turn);

 private:
  json::Array tool_calls(json::View value);

  uint64_t call_count_ = 0;
  std::deque<uint64_t> unanswered_;
};

}  // namespace ctxvc::transcript
