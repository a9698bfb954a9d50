#pragma once

#include <unordered_map>
#include <vector>

#include "base/json_fields.h"
#include "messages/transcript/delivery.h"

namespace ctxvc::transcript {

// Reads one session that Gemini CLI has written as JSON Lines. It writes a message again each time
// that it adds to it, so the session is held until its end.
class GeminiCli {
 public:
  GeminiCli(std::string fallback_name, Delivery& delivery)
      : conversation_{std::move(fallback_name)}, delivery_(delivery) {}

  bool recognises(const json::Fields& record) const;
  void add(json::View record, uint64_t line);
  void finish();

 private:
  struct Held {
    std::string message;  // Empty for a rewind.
    uint64_t line;
    uint64_t rewind_to = 0;
  };

  void put(json::View message, uint64_t line);
  void rewind(const std::string& id, uint64_t line);

  Conversation conversation_;
  Delivery& delivery_;
  bool has_header_ = false;
  std::vector<Held> held_;
  std::unordered_map<std::string, size_t> by_id_;  // Indexes in `held_`.
  uint64_t size_ = 0;
  // The id of each message that no rewind has taken, and the position after it.
  std::vector<std::pair<std::string, uint64_t>> line_;
};

}  // namespace ctxvc::transcript
