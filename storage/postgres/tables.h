#pragma once

#include "storage/postgres/connection.h"
#include "storage/store.h"

// Where rows live. A key that starts with `C` has its context's id next, and is in `context_rows`,
// whose primary key starts with that id. Every other key is in `index_rows`, beside its batch's
// owner: those rows are read to find a context, so they are looked up by key alone.
namespace ctxvc::storage::postgres {

// Creates the tables, or checks their version. Daemons may do so at the same time.
void prepare_tables(Connection& connection);

enum class Table { kContextRows, kIndexRows };

Table table_of(std::string_view key);
const char* name_of(Table table);
const char* primary_key_of(Table table);
// Empty for a key of `index_rows`.
std::string_view context_of(std::string_view key);

// SQL that picks the row with this context and key, which are SQL too.
std::string match(Table table, std::string_view context, std::string_view key);

// The part of a range that lies in one table.
struct Piece {
  // SQL that picks its rows, and the parameters $1 to $4 of that.
  const char* condition() const;
  std::vector<Parameter> parameters() const;
  bool is_in_one_context() const;

  Table table;
  Range range;
};
// In ascending order.
std::vector<Piece> pieces_of(const Range& range);

// Advisory locks. Those on rows have one number, which is a space of its own.
inline constexpr char kLayoutLock[] = "1668577398, 1";  // "ctxv"
inline constexpr char kStoreLock[] = "1668577398, 2";

}  // namespace ctxvc::storage::postgres
