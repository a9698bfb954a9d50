#pragma once

#include "engine/context/writing/ruled_draft.h"
#include "engine/modules/anchors/stored.h"
#include "messages/parts.h"

// How both jobs tell what is new, and write what they find.
namespace ctxvc::anchors {

using Entry = State::Messages::Entry;

// A fact that says how far a job has read.
class Bookmark {
 public:
  // `name` is the end of its key.
  Bookmark(const Reading& head, std::string_view name);

  // Both give what was added or replaced since it was moved, oldest first, without system messages.
  // This looks only at the newest `count`.
  std::vector<Entry> recent_unread(const State& state, size_t count) const;
  // This gives the next `count` that were added, and looks for replacements among the newest few.
  std::vector<Entry> next_unread(const State& state, size_t count) const;
  // Marks the messages before `position` as read. Throws kInvalid if a caller has taken its key.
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
  bool is_telling = false;
  std::vector<Entry> inputs;  // The message that it is about comes first.
};

// Leaves out an anchor whose inputs have changed, whose key is taken, or in which a detector finds
// something. Removes the stale ones, and the oldest beyond what the policy keeps.
void store(RuledDraft& draft, std::span<const Anchor> anchors, std::string_view source);

// Null if the message has been forgotten.
std::shared_ptr<const messages::Parts> parts_of(const Reading& reading, const Entry& message);

// Of the bytes from `begin` to `end`, in characters.
std::string span_of(size_t part, std::string_view text, size_t begin, size_t end);

}  // namespace ctxvc::anchors
