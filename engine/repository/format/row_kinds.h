#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"

// What backups, moves, garbage collection and repair need to know of each kind of row. They go by
// this and list no kinds of their own. A new kind in keys.h doesn't compile until it is added here.
namespace ctxvc::keys {

struct TableKind {
  enum class Reach : uint8_t {
    kEveryCopy,  // It goes into a backup, and along when the store moves.
    kThisStore,  // It speaks of this store's own files, backups or daemons.
    kLast,       // A backup has it. A move writes it last, since it makes the store usable.
  };
  // Where a row has the id of the context that it belongs to.
  enum class Owner : uint8_t { kNone, kKeyStart, kKeyEnd, kValueStart, kAfterName };

  Reach reach;
  Owner owner;
};

struct RowKind {
  // What the last number of its key is. A row is new if that is beyond what a header covers.
  enum class Number : uint8_t { kNone, kSerial, kValueId, kPosition };
  enum class Saves : uint8_t {
    kReplace,  // Any save may write or remove one, and a backup copies them all each time.
    kAppend,   // Writing a new one is growth. Anything else rewrites the context.
    kRewrite,  // Each write of one rewrites the context.
  };
  enum class Place : uint8_t {
    kInOrder,      // Its key has only that number.
    kOfCommit,     // That number is the serial of a commit, and it goes when that does.
    kUnderCommit,  // The serial of a commit comes before that number, and it goes when that does.
    kIdIndex,      // It follows from a commit's row: see `CommitLog::index_key`.
  };

  Number number;
  Saves saves;
  Place place = Place::kInOrder;
};

// Both are empty for a letter that is no kind's.
std::optional<TableKind> kind_of(Table table);
std::optional<RowKind> kind_of(Row row);
std::vector<Table> all_tables();
std::vector<Row> all_rows();

// For a key of the table `kContexts`.
ContextId context_of(std::string_view key);
Row row_of(std::string_view key);

// The serial that wrote a context's row, or kNone if its key doesn't say.
Serial writer_of_row(std::string_view key);
// The id of the context that a row belongs to, as `Batch::owner` takes it. Empty for none.
std::string owner_of(std::string_view key, std::string_view value);

// The lowest last number of a row of this kind that `header` doesn't cover.
uint64_t first_new_number(const RowKind& kind, Serial last_serial, uint64_t imported);

// Most saves only add rows to a context, and change its header and refs. Caches, indexes and
// backups rely on that to read no more than what is new. This says whether `batch` does anything
// else, as an erasure or a gc does. `stored` is the header that the store has.
bool is_rewrite(const ContextId& context, const Header& stored, const storage::Batch& batch);

}  // namespace ctxvc::keys
