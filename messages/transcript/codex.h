#pragma once

#include <vector>

#include "base/json_fields.h"
#include "messages/transcript/delivery.h"

namespace ctxvc::transcript {

// Reads the records of one Codex rollout, in order.
class Codex {
 public:
  Codex(Conversation& conversation, Delivery& delivery)
      : conversation_(conversation), delivery_(delivery) {}

  static bool recognises(const json::Fields& record) {
    return record["type"].is_string() && record["payload"];
  }
  void add(const json::Fields& record, uint64_t line);

 private:
  void add_item(json::View item, json::View time, uint64_t line);
  void add_compaction(json::View payload, json::View time, uint64_t line);
  void roll_back(json::View payload, json::View time, uint64_t line);

  Conversation& conversation_;
  Delivery& delivery_;
  bool has_header_ = false;
  std::string model_;
  // The position after the last message that no rollback has taken.
  uint64_t end_ = 0;
  std::vector<uint64_t> turns_;  // What `end_` was before each of the user's turns that remain.
};

}  // namespace ctxvc::transcript
