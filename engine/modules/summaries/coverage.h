#pragma once

#include "engine/context/reading/reading.h"

// Tracks which messages the running summary covers. Each version of the summary is derived only
// from the previous version and the messages that it adds, so its span records the total coverage.
namespace ctxvc::summaries {

inline constexpr std::string_view kRunningSummaryKey = "conversation_summary";

// All messages up to and including `last`, except system messages.
struct Coverage {
  uint64_t messages = 0;
  MessageKey last{};
  // A checksum of the messages, which is the same in every copy of the context.
  uint64_t check = 0;

  bool operator==(const Coverage&) const = default;

  // Adds the messages after `last`, up to and including `through`.
  void extend(const Reading& reading, const MessageKey& through);
  // The index in `all` of the first message after those covered.
  size_t end_in(const State::Messages& all) const;
  // Whether `a` and `b` agree on all the covered messages. The cost is proportional to their
  // difference.
  bool is_same_in(const State::Messages& a, const State::Messages& b) const;

  std::string to_span() const;
};

// Whether the fact is the daemon's, rather than a caller's under the same key.
bool is_running_summary(std::string_view key, const Fact& fact);

// The coverage of the context's own running summary. Empty if the summary has been forgotten, or if
// a message in its range has been edited, removed or inserted. Only the first call for a summary
// walks the whole thread.
std::optional<Coverage> coverage_of(const Reading& reading, const Fact& summary);
// Records that a new summary matches the reading's messages, so `coverage_of` need not walk them.
void vouch_for(const Reading& reading, const Fact& summary);

}  // namespace ctxvc::summaries
