#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

// The journal records the events in a context that its commits don't show. Entries refer to values
// by id, and hold no copies of them.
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
  Side standing;  // The fact that the key had. The protocol gives it this name.
  Side offered;
  Verdict verdict;
  Ground ground;
  // The values that the offer was derived from. Forgetting one of them must erase the offer too,
  // even if it lost and so is in no commit.
  std::vector<ValueId> offered_inputs;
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
  std::string key;       // The key that the notice is about, if any.
  std::string detector;  // The detector's name for kDetected, or the figure's name for kUnhealthy.
  // A key that a reply relied on is the caller's own text, and may name no fact, so `forget` must
  // be able to erase it. It is therefore stored not in `key` but as its position, from 1, in the
  // `relied_on` list of the entry's metadata.
  uint64_t relied_on = 0;

  bool is_alert() const { return kind >= Kind::kAskedForForgotten; }
  bool operator==(const Notice&) const = default;
};

struct JournalEntry {
  Serial serial{};  // If the entry was written with a commit, this is the commit's serial.
  Time time;
  std::string branch;
  ValueId author{};
  std::vector<Decision> decisions;
  std::vector<Notice> notices;
  ValueId metadata{};  // The commit's metadata, if a notice's `relied_on` points into it.
};

// Replaces each notice's key by its position in the `relied_on` list of the commit's metadata, if
// it is listed there. `bytes` is the content of `metadata`.
void point_into_metadata(JournalEntry& entry, ValueId metadata, std::string_view bytes);
// The entry's notices, with those keys read back from the metadata, after any erasure.
std::vector<Notice> notices_of(Context& context, const JournalEntry& entry);

// Adds the entry to the context's batch, unless it has no decisions and no notices.
void write_journal(Context& context, const JournalEntry& entry);
// Adds an entry with just this notice to the context's batch, under a new serial.
void write_notice(Context& context, Time now, Notice notice);

// Visits the entries from `first` to `last`, oldest first, until `visit` returns false.
void read_journal(const Context& context, Serial first, Serial last,
                  const std::function<bool(const JournalEntry&)>& visit);

}  // namespace ctxvc
