#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"

// What backups, moves, garbage collection and repair need to know about each kind of row. They
// consult this instead of listing the kinds themselves. A new kind in keys.h doesn't compile until
// it is added to row_kinds.cc.
namespace ctxvc::keys {

struct TableKind {
  enum class Reach : uint8_t {
    kEveryCopy,  // The table is copied into backups, and when the store is moved.
    kMoveOnly,   // It holds text that is to be forgotten, so a move copies it and no backup does.
    kThisStore,  // It describes this store's own files, backups or daemons, and is never copied.
    kLast,       // Backups have it. A move writes it last, since it makes the store usable.
  };
  // Where in a row to find the id of the context that it belongs to.
  enum class Owner : uint8_t { kNone, kKeyStart, kKeyEnd, kValueStart, kAfterName };

  Reach reach;
  Owner owner;

  bool is_backed_up() const { return reach == Reach::kEveryCopy || reach == Reach::kLast; }
  bool is_mirrored() const { return reach == Reach::kEveryCopy || reach == Reach::kMoveOnly; }
};

struct RowKind {
  // What the last number in the row's key is. A row was written after a given header if this number
  // is beyond the ones that the header accounts for.
  enum class Number : uint8_t { kNone, kSerial, kValueId, kPosition };
  enum class Saves : uint8_t {
    kReplace,  // Any save may write or remove one, and a backup copies them all each time.
    kAppend,   // Adding a new row only grows the context. Any other write is a rewrite.
    kRewrite,  // Every write of such a row is a rewrite.
    kDerive,   // It can be made again from the other rows. Backups leave it out, and repair drops
               // it.
  };
  enum class Place : uint8_t {
    kInOrder,      // The key has only that number.
    kOfCommit,     // That number is a commit's serial, and the row is removed with the commit.
    kUnderCommit,  // A commit's serial precedes that number, and the row is removed with it.
    kIdIndex,      // The key is derived from a commit's row: see `CommitLog::index_key`.
  };

  Number number;
  Saves saves;
  Place place = Place::kInOrder;
};

// Both return nothing for an unknown letter.
std::optional<TableKind> kind_of(Table table);
std::optional<RowKind> kind_of(Row row);
std::vector<Row> all_rows();
bool is_derived(Row row);

// Both take a key of the table `kContexts`.
ContextId context_of(std::string_view key);
Row row_of(std::string_view key);

// The serial that wrote a context's row, or kNone if its key doesn't say.
Serial writer_of_row(std::string_view key);
// The id of the context that a row belongs to, as `Batch::owner` takes it. Empty for none.
std::string owner_of(std::string_view key, std::string_view value);

// The lowest last number that a new row of this kind can have, given a header's `last_serial` and
// `imported`.
uint64_t first_new_number(const RowKind& kind, Serial last_serial, uint64_t imported);

// Most saves only add rows to a context, and change its header and refs. Caches, indexes and
// backups rely on that to read no more than what is new. This says whether `batch` does anything
// else, as an erasure or a gc does. `stored` is the header that the store has.
bool is_rewrite(const ContextId& context, const Header& stored, const storage::Batch& batch);
// Whether one write to a context's rows is not of that kind.
bool is_growth(const storage::Batch::Write& write, const Header& stored);

}  // namespace ctxvc::keys
