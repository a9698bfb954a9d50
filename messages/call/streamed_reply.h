#pragma once

#include <map>
#include <string>
#include <utility>

#include "messages/call/merged_json.h"
#include "messages/call/reply.h"

namespace ctxvc::messages {

// Reads a reply that comes as server-sent events, while it is being passed on.
//
// It holds back the events from which a client would take the reply to be complete, so that the
// reply can be stored first.
class StreamedReply {
 public:
  explicit StreamedReply(Format api) : api_(api) {}

  // Takes the next bytes, cut anywhere. Returns the whole events that may be passed on now.
  std::string take(std::string_view bytes);
  // Whether the last event has come.
  bool has_ended() const { return has_ended_; }
  // Call it when no more bytes will come.
  void close();
  // Returns all that has been taken and not yet returned.
  std::string release() { return std::exchange(held_, {}) + std::exchange(unread_, {}); }

  // A failed one unless the model has finished.
  CallReply reply();
  size_t memory_bytes() const { return merged_bytes_ + held_.size() + unread_.size(); }

 private:
  void read_event(std::string_view event);
  void read_chunk(json::View chunk);
  void read_message_event(json::View event);
  void read_response_event(json::View event);
  void merge(MergedJson& into, json::View piece);
  std::string whole_body();

  const Format api_;
  std::string unread_;   // The start of an event.
  size_t searched_ = 0;  // How much of it is known to hold no end of an event.
  std::string held_;
  bool is_finished_ = false;  // The model has stopped, although its usage may still follow.
  bool has_ended_ = false;

  MergedJson body_;  // What the call would have answered without a stream, but for `parts_`.
  std::map<double, MergedJson> parts_;  // The choices, blocks or items, by their index.
  size_t merged_bytes_ = 0;
};

}  // namespace ctxvc::messages
