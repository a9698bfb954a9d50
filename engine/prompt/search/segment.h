#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/prompt/search/postings.h"
#include "engine/repository/history/derived_rows.h"

namespace ctxvc::search {

// Whom a text is from. It has hashes in place of words.
struct Sender {
  // The numbers are stored.
  enum class Kind : uint8_t { kUser, kAssistant, kTool, kSystem, kRetrieved, kFact };

  Kind kind = Kind::kUser;
  uint32_t role = 0;  // If it is an application's own.
  uint32_t first_name = 0;
  uint32_t last_name = 0;

  static Sender of_message(std::string_view message);
  // What `role` and the names are for a word with this `Word::hash`.
  static uint32_t short_hash(uint64_t word) { return static_cast<uint32_t>(word ^ word >> 32) | 1; }

  auto operator<=>(const Sender&) const = default;
};

// Whole seconds since 1970, which is all that ranking needs of a time.
using Seconds = uint32_t;
inline constexpr Seconds kSecondsInDay = 86'400;
Seconds seconds_of(Time time);

// One version of a message or a fact, as one commit put it in place. An index has one for each, so
// it is small.
struct Entry {
  ValueId value{};
  // A message's key. For a fact, `position` is an index into a list of `FactLife`.
  MessageKey key{};
  uint32_t commit_distance = 0;  // From the value's writer.
  Seconds happened_at = 0;
  Seconds arrived_at = 0;
  uint32_t first_passage = 0;
  uint32_t member = 0;       // In an `Index`.
  uint32_t sender : 27 = 0;  // An index into a list of `Sender`.
  bool is_fact : 1 = false;
  bool is_gone : 1 = false;     // It has been forgotten whole.
  bool asks : 1 = false;        // It has a question mark.
  bool tells_when : 1 = false;  // It has a word such as "yesterday".
  // It is the text without the erasures that are in their grace period, and is never a hit.
  bool is_hidden : 1 = false;

  Serial commit() const { return Serial{raw(writer_of(value)) + commit_distance}; }
};

// A fact's key, and what decides whether it is still live.
struct FactLife {
  std::string key;
  Time valid_until = kNever;
  uint64_t fading_turn = UINT64_MAX;

  bool is_live(Moment moment) const {
    return moment.time < valid_until && moment.turn < fading_turn;
  }
};

// The index of a run of one context's serials: all that their commits hold, on any branch, and what
// they did to `main`. A branch only moves forwards, so a segment stays true as its context grows.
struct Segment {
  derived::SegmentSpan span;
  bool is_stored = false;

  std::vector<Entry> entries;
  std::vector<Sender> senders;
  std::vector<FactLife> facts;
  std::vector<uint8_t> lengths;  // Of each passage, in words.
  // In parts, so that a long system message has the same bytes in each context, and compresses
  // away.
  std::vector<Postings> postings;
  Languages languages;

  // The head of `main` before these serials and after them, and the difference between the two.
  Serial head_before{};
  Serial head{};
  uint64_t turn = 0;
  std::vector<bool> is_on_main;  // Beside `entries`.
  std::vector<MessageKey> removed_messages;
  std::vector<std::string> removed_facts;
  std::optional<ValueId> policy;  // This and `links` are set if they have changed.
  std::optional<ValueId> links;

  std::string encode() const;
  // Empty if another version of the analyser made it.
  static std::optional<Segment> decode(const derived::SegmentSpan& span, std::string_view row);
};

}  // namespace ctxvc::search
