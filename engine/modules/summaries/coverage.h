#pragma once

#include "engine/context/reading/reading.h"

// Which messages the running summary stands for. Each version of it is derived from the one before
// and from the messages that it adds, so its span says how far the whole reaches.
namespace ctxvc::summaries {

inline constexpr std::string_view kRunningSummaryKey = "conversation_summary";

// All messages up to one, other than system messages.
struct Coverage {
  uint64_t messages = 0;
  MessageKey last{};
  uint64_t check = 0;  // The same in every copy of the context.

  bool operator==(const Coverage&) const = default;

  // Takes in the messages after `last`, up to and including `through`.
  void extend(const Reading& reading, const MessageKey& through);
  // The index of the first message after it.
  size_t end_in(const State::Messages& all) const;
  // Whether the two agree on all that it covers. Costs in proportion to their difference.
  bool is_same_in(const State::Messages& a, const State::Messages& b) const;

  std::string to_span() const;
};

// Whether the fact is the daemon's, rather than a caller's under the same key.
bool is_running_summary(std::string_view key, const Fact& fact);

// Of a running summary that is the context's own. Empty if it has been forgotten, or if what it
// covers has been edited, removed or added to. Only the first call for a summary walks the thread.
std::optional<Coverage> coverage_of(const Reading& reading, const Fact& summary);
// Spares that walk for a summary that has just been made from the reading's messages.
void vouch_for(const Reading& reading, const Fact& summary);

}  // namespace ctxvc::summaries
