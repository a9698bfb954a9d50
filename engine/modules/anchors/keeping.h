#pragma once

#include "engine/context/writing/ruled_draft.h"
#include "engine/modules/anchors/stored.h"
#include "messages/parts.h"

// Shared by the two anchor jobs: tracking which messages are new, and storing anchors.
namespace ctxvc::anchors {

using Entry = State::Messages::Entry;

// A fact that says how far a job has read.
class Bookmark {
 public:
  // `name` is the last part of the bookmark's key.
  Bookmark(const Reading& head, std::string_view name);

  // Returns the messages that were added or replaced since the bookmark last moved, oldest first
  // and without system messages. It looks only at the newest `count` messages.
  std::vector<Entry> recent_unread(const State& state, size_t count) const;
  // Like `recent_unread`, but returns the next `count` messages after the bookmark, and any
  // replaced ones among the newest few.
  std::vector<Entry> next_unread(const State& state, size_t count) const;
  // Marks the messages before `position` as read. Throws kInvalid if a caller has set its own fact
  // under the bookmark's key.
  void move(RuledDraft& draft, uint64_t position) const;

 private:
  std::string key_;
  uint64_t position_ = 0;
  Serial moved_by_{};
};

struct Anchor {
  std::string key;
  std::string value;  // JSON, as is the span.
  std::string span;
  double confidence = entities::kCertain;
  bool is_informative = false;
  std::vector<Entry> inputs;  // The message that it is about comes first.
};

// Adds the anchors to the draft. It skips an anchor whose inputs have changed, whose key is taken,
// or which holds personal data. It also removes stale anchors, and the oldest ones beyond the
// policy's `keep`.
void store(RuledDraft& draft, std::span<const Anchor> anchors, std::string_view source);

// Null if the message has been forgotten.
std::shared_ptr<const messages::Parts> parts_of(const Reading& reading, const Entry& message);

// The span, as JSON, of the bytes from `begin` to `end`. Its offsets count characters.
std::string span_of(size_t part, std::string_view text, size_t begin, size_t end);

}  // namespace ctxvc::anchors
