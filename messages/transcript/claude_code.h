#pragma once

#include <map>
#include <unordered_map>

#include "messages/transcript/delivery.h"
#include "messages/transcript/fields.h"

namespace ctxvc::transcript {

// One line of talk in a Claude Code transcript. A reply is written a block to a line, each with
// the reply's id, and tool results may come between them. So a reply stays open, and the results
// wait behind it, until something else is said.
class Thread {
 public:
  Thread(std::string name, Delivery& delivery)
      : conversation_{std::move(name)}, delivery_(delivery) {}

  void add(json::View message, bool is_meta, uint64_t line);
  void close_reply();

 private:
  struct Held {
    std::string message;
    uint64_t line;
  };

  Conversation conversation_;
  Delivery& delivery_;
  std::string reply_id_;
  std::vector<Held> parts_;  // Empty unless a reply is open.
  std::vector<Held> results_;
  size_t held_bytes_ = 0;
};

// Reads the records of one Claude Code transcript, in order.
class ClaudeCode {
 public:
  // `fallback_name` serves if the records have no session id.
  ClaudeCode(std::string fallback_name, Delivery& delivery)
      : name_(std::move(fallback_name)), delivery_(delivery) {}

  bool recognises(const Fields& record) const;
  void add(const Fields& record, uint64_t line);
  void finish();

 private:
  struct Orphan {
    size_t parent_hash;
    Problem warning;
  };

  uint32_t link(const Fields& record, uint64_t line);
  void note_session(const std::string& id, uint64_t line);
  std::string thread_name(const Fields& record, uint32_t sidechain) const;

  std::string name_;
  Delivery& delivery_;
  bool has_records_ = false;
  bool has_main_line_ = false;  // A message outside any sidechain.
  std::string session_;
  std::map<std::string, Thread> threads_;
  // By the hash of a record's uuid: the number of its sidechain, or 0.
  std::unordered_map<size_t, uint32_t> sidechain_of_;
  uint32_t sidechain_count_ = 0;
  std::vector<Orphan> orphans_;  // Their parents may yet come.
};

}  // namespace ctxvc::transcript
