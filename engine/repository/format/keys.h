#pragma once

#include <string>

#include "base/bytes.h"
#include "engine/repository/objects/ids.h"
#include "storage/store.h"

// Builds every key of the store, as docs/format.md lists them. No key holds a user's text.
namespace ctxvc::keys {

// The store-wide tables. A key starts with its table's letter, and the comments say what follows.
enum class Table : char {
  kOpenCases = 'A',      // case: when it next needs work.
  kBackupFolders = 'B',  // a hash of the path
  kContexts = 'C',
  kDue = 'D',  // time, context: the scheduler has work there.
  kRestoreGeneration = 'E',
  kFormat = 'F',
  kCases = 'G',      // case
  kCounters = 'H',   // context, and what a module adds
  kChildren = 'I',   // the parent's name bucket or context id, then the child's context id
  kCaseParts = 'J',  // case, context
  kLinksVersion = 'K',
  kLastSeen = 'L',
  // While a store is being moved, the destination has this row instead of kFormat, so that no
  // release of the daemon serves it. The value is the source's kFormat row, which identifies the
  // source.
  kMoveUnderWay = 'M',
  kNames = 'N',            // bucket
  kCasePlans = 'O',        // case: what it has yet to search for.
  kPurges = 'P',           // context, serial: erased bytes may still be in a file.
  kLedgerReminders = 'Q',  // context, serial: an erasure that is not yet in the backups' ledgers.
  kRequests = 'R',         // day, hash
  kSubjects = 'S',         // a label's bucket, context
  kTokens = 'T',           // hash
  kUnseen = 'U',           // context: up to when a `forget` may have missed removed commits.
  kReplies = 'V',          // a reply's tag, context
  kReservations = 'W',     // context: a daemon that lost a race for the context writes next.
  kErasureIndex = 'X',     // context, and perhaps an erasure's id. These rows outlive the context.
};

// The kinds of row within one context. A context's keys are contiguous, so that dropping or purging
// it covers one range. The comments say what follows the letter in a key.
enum class Row : char {
  kCommit = 'c',   // serial
  kErasure = 'e',  // serial
  kRewriteCount = 'g',
  kHeader = 'h',
  kIdIndex = 'i',     // the start of a commit id, serial
  kJournal = 'j',     // serial
  kCheckpoint = 'k',  // serial
  kRevokedLinks = 'l',
  kImported = 'm',      // position
  kNote = 'n',          // the commit's serial, the note's
  kRef = 'r',           // serial
  kFormat1Links = 's',  // The upgrade replaces it with kRevokedLinks.
  kValue = 'v',         // value id
  kSegment = 'x',       // three serials: see `SegmentSpan`
  kVectors = 'y',       // value id
};

inline Encoder start(Table table) {
  Encoder key;
  key.bytes({reinterpret_cast<const char*>(&table), 1});
  return key;
}

// The key of a table that has only one row.
inline std::string only_row_of(Table table) { return start(table).take(); }

inline std::string of_context(const ContextId& context) {
  return start(Table::kContexts).bytes(context.view()).take();
}

template <typename... Numbers>
std::string of(const ContextId& context, Row row, Numbers... numbers) {
  Encoder key = start(Table::kContexts);
  key.bytes(context.view()).bytes({reinterpret_cast<const char*>(&row), 1});
  (key.fixed(raw(numbers)), ...);
  return key.take();
}

inline std::string due(Time time, const ContextId& context) {
  return start(Table::kDue).fixed(time.time_since_epoch().count()).bytes(context.view()).take();
}

inline std::string purge(const ContextId& context, Serial cause) {
  return start(Table::kPurges).bytes(context.view()).fixed(raw(cause)).take();
}

inline std::string reservation(const ContextId& context) {
  return start(Table::kReservations).bytes(context.view()).take();
}

// The range of every key that starts with `prefix`. No key is 64 bytes longer than its prefix.
inline storage::Range under(const std::string& prefix) {
  return {prefix, prefix + std::string(64, '\xFF')};
}

inline storage::Range all_of(Table table) { return under(start(table).take()); }

inline uint64_t last_number(std::string_view key) {
  return Decoder(key.substr(key.size() - sizeof(uint64_t))).fixed();
}

}  // namespace ctxvc::keys
