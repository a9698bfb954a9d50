#pragma once

#include "storage/postgres/connection.h"
#include "storage/store.h"

// Maps keys to the two SQL tables. A key that starts with `C` is followed by its context's id, and
// is stored in `context_data`, whose primary key starts with that id. Every other key is stored in
// `index_data`, with its batch's owner in a separate column. Those rows are read in order to find a
// context, so they are looked up by key alone.
namespace ctxvc::storage::postgres {

// Creates the tables, or checks their version. Several daemons may call this at the same time.
void prepare_tables(Connection& connection);

enum class Table { kContextRows, kIndexRows };

Table table_of(std::string_view key);
const char* name_of(Table table);
const char* primary_key_of(Table table);
// The context id within `key`. Empty for a key of `index_data`.
std::string_view context_of(std::string_view key);

// An SQL condition that selects one row. `context` and `key` are SQL expressions.
std::string match(Table table, std::string_view context, std::string_view key);

// The part of a range that lies in one table.
struct Piece {
  // An SQL condition that selects the piece's rows, and the values of its parameters $1 to $4.
  const char* condition() const;
  std::vector<Parameter> parameters() const;
  bool is_in_one_context() const;

  Table table;
  Range range;
};
// Splits a range where it passes from one table to the other. The pieces are in ascending order.
std::vector<Piece> pieces_of(const Range& range);

// Advisory locks, each named by two numbers. The locks on rows are named by one number, and
// PostgreSQL keeps the two forms apart, so they can't collide.
inline constexpr char kLayoutLock[] = "1668577398, 1";  // "ctxv"
inline constexpr char kStoreLock[] = "1668577398, 2";

}  // namespace ctxvc::storage::postgres
