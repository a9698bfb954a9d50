#pragma once

#include <string>

#include "base/bytes.h"
#include "engine/repository/objects/ids.h"
#include "storage/store.h"

// Every key of the store, as docs/format.md lists them. None holds a user's text.
namespace ctxvc::keys {

// The store-wide tables.
enum class Table : char {
  kBackupFolders = 'B',  // a hash of the path
  kContexts = 'C',
  kDue = 'D',  // time, context: the scheduler has work there.
  kRestoreGeneration = 'E',
  kFormat = 'F',
  kCounters = 'H',  // context, and what a module adds
  kChildren = 'I',  // a name's bucket or a context, child
  kLinksVersion = 'K',
  kLastSeen = 'L',
  // A store that a move is filling has this row instead of its version, so no daemon of any age
  // serves it. The value is the source's version row, which tells one store from another.
  kMoveUnderWay = 'M',
  kNames = 'N',         // bucket
  kPurges = 'P',        // context, serial: erased bytes may still be in a file.
  kLedgerMarks = 'Q',   // context, serial: the backups' ledgers have yet to hear of an erasure.
  kRequests = 'R',      // day, hash
  kTokens = 'T',        // hash
  kUnseen = 'U',        // context: what had left the store before a `forget` could look at it.
  kReservations = 'W',  // context: a daemon that lost a race for it goes next.
  kErasureIndex = 'X',  // context, and perhaps an erasure's id: it outlives the context.
};

// The rows of one context. They are neighbours, so that dropping or purging it is one range.
enum class Row : char {
  kCommit = 'c',   // serial
  kErasure = 'e',  // serial
  kRewrites = 'g',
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

// Every key that starts with `prefix`. No key has this many bytes more than its prefix.
inline storage::Range under(const std::string& prefix) {
  return {prefix, prefix + std::string(64, '\xFF')};
}

inline storage::Range all_of(Table table) { return under(start(table).take()); }

inline uint64_t last_number(std::string_view key) {
  return Decoder(key.substr(key.size() - sizeof(uint64_t))).fixed();
}

}  // namespace ctxvc::keys
