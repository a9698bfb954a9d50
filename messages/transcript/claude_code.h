#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "base/json_fields.h"
#include "messages/transcript/delivery.h"

namespace ctxvc::transcript {

// One line of talk in a Claude Code transcript. A reply is written a block to a line, each with
// the reply's id, and tool results may come between them. So a reply stays open, and the results
// wait behind it, until something else is said.
class Thread {
 public:
  Thread(std::string name, Delivery& delivery)
      : conversation_{std::move(name)}, delivery_(delivery) {}

  // Messages come in groups: a reply with what waits behind it, or any other message. These count
  // from 1, and 0 stands for the start.
  using Group = uint32_t;

  // Returns the group of the record's message. `parent` is the group that the record follows.
  Group add(const json::Fields& record, std::optional<Group> parent, uint64_t line);
  // A prompt that the user typed while the model was at work.
  void add_queued(const json::Fields& record, uint64_t line);
  void close_reply();

 private:
  struct Held {
    std::string message;
    uint64_t line;
    std::string time;  // JSON.
  };

  void start_group();

  Conversation conversation_;
  Delivery& delivery_;
  std::vector<uint64_t> group_starts_;  // The position of each group's first message.
  std::string reply_id_;
  std::vector<Held> parts_;  // Empty unless a reply is open.
  std::vector<Held> queued_;
  std::vector<Held> results_;
  size_t held_bytes_ = 0;
};

// Reads the records of one Claude Code transcript, in order.
class ClaudeCode {
 public:
  // `fallback_name` serves if the records have no session id.
  ClaudeCode(std::string fallback_name, Delivery& delivery)
      : name_(std::move(fallback_name)), delivery_(delivery) {}

  bool recognises(const json::Fields& record) const;
  void add(const json::Fields& record, uint64_t line);
  void finish();

 private:
  struct Orphan {
    size_t parent_hash;
    Problem warning;
  };

  // Where a record stands.
  struct Place {
    uint32_t sidechain = 0;
    const Thread* thread = nullptr;  // That of the nearest message up its line of parents.
    std::optional<Thread::Group> group;
  };

  Place place_of_parent(const json::Fields& record, uint64_t line);
  void note_session(const std::string& id, uint64_t line);
  std::string thread_name(const json::Fields& record, uint32_t sidechain) const;

  std::string name_;
  Delivery& delivery_;
  bool has_records_ = false;
  bool has_main_line_ = false;  // A message outside any sidechain.
  std::string session_;
  std::map<std::string, Thread> threads_;
  bool has_links_ = false;  // Whether a record has named a parent that is in the file.
  std::unordered_map<size_t, Place> places_;  // By the hash of a record's uuid.
  uint32_t sidechain_count_ = 0;
  std::vector<Orphan> orphans_;  // Their parents may yet come.
};

}  // namespace ctxvc::transcript
