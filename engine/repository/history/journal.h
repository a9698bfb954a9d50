#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

// What happened in a context that its commits don't show. Entries hold references, not values.
namespace ctxvc {

// Two sources disagreed about a key, or a person settled it.
struct Decision {
  enum class Verdict : uint8_t { kKept, kReplaced, kHeld };
  enum class Ground : uint8_t {
    kAuthority,
    kLaterCommit,
    kLaterObservation,
    kCritical,
    kForced,
    kResolved,
  };
  struct Side {
    ValueId value;  // None for a removal, and for a fact of another context.
    Authority authority;
    ValueId source;
  };

  std::string key;
  Side standing;
  Side offered;
  Verdict verdict;
  Ground ground;
  std::vector<ValueId> offered_inputs;  // So that forgetting reaches a value that lost.
};

struct Notice {
  enum class Kind : uint8_t {
    kForgotten,
    kRestored,
    kErased,
    // The rest are alerts.
    kAskedForForgotten,
    kWroteForgotten,
    kDetected,
    kReliedOnDeprecated,
    kBreaker,
    kUnhealthy,
    kErasureOverdue,
  };

  Kind kind;
  Serial erasure{};
  std::string key;       // If it is about one.
  std::string detector;  // For kDetected. For kUnhealthy, the figure.
  // A key that a reply relied on is a caller's text, and may name no fact. So that `forget` reaches
  // it, it is stored as its place, from 1, under `relied_on` in the entry's metadata.
  uint64_t relied_on = 0;

  bool is_alert() const { return kind >= Kind::kAskedForForgotten; }
  bool operator==(const Notice&) const = default;
};

struct JournalEntry {
  Serial serial{};  // The commit's, if it came with one.
  Time time;
  std::string branch;
  ValueId author{};
  std::vector<Decision> decisions;
  std::vector<Notice> notices;
  ValueId metadata{};  // The commit's, if a notice points into it.
};

// Replaces the keys of notices by their places in the commit's metadata, where it lists them.
void point_into_metadata(JournalEntry& entry, ValueId metadata, std::string_view bytes);
// The entry's notices, with those keys as they read now.
std::vector<Notice> notices_of(Context& context, const JournalEntry& entry);

// Does nothing if the entry has nothing to tell.
void write_journal(Context& context, const JournalEntry& entry);
// For a notice that comes with no other write.
void write_notice(Context& context, Time now, Notice notice);

// Visits the entries from `first` to `last`, oldest first, until `visit` returns false.
void read_journal(const Context& context, Serial first, Serial last,
                  const std::function<bool(const JournalEntry&)>& visit);

}  // namespace ctxvc
