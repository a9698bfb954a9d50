#pragma once

#include "storage/postgres/connection.h"
#include "storage/store.h"

// Maps keys to three SQL tables. A fourth, in name_order.h, is derived from them.
//
// - `context_data` has the keys that start with `C`, which their context's id follows.
// - `name_data` has those that start with `N` or `O`: the other rows that hold users' text.
// - `index_data` has the rest.
//
// The first two are partitioned, so that a purge rewrites only a part of them. A statement names
// the partition itself where it can, since one on the parent table would lock them all. In the last
// two, `context` is the batch's owner, and rows are looked up by key alone.
namespace ctxvc::storage::postgres {

// Creates the tables, or checks their version. Several daemons may call this at the same time.
void prepare_tables(Connection& connection);

enum class Table { kContextRows, kNameRows, kIndexRows };

Table table_of(std::string_view key);
const char* name_of(Table table);
const char* primary_key_of(Table table);
// The partition that has `key`, or its table if that has none.
std::string partition_of(std::string_view key);
// The context id within `key`. Empty unless it is a key of `context_data`.
std::string_view context_of(std::string_view key);

// An SQL condition that selects one row of a partition. `context` and `key` are SQL expressions.
std::string match(Table table, std::string_view context, std::string_view key);
// The same for a row of the parent table, so that only its partition is searched.
std::string match_in_parent(Table table, std::string_view context, std::string_view key);

// The part of a range that lies in one table.
struct Piece {
  // The one partition that has it, or else the table.
  std::string relation() const;
  // All the partitions that may have a row of it, or a name from one.
  std::vector<std::string> partitions() const;
  // An SQL condition that selects the piece's rows, and the values of its parameters $1 to $4.
  const char* condition() const;
  std::vector<Parameter> parameters() const;
  bool is_in_one_context() const;

  Table table;
  Range range;
};
// Splits a range where it passes from one table to another. The pieces are in ascending order.
std::vector<Piece> pieces_of(const Range& range);

// Advisory locks, each named by two numbers. The locks on rows are named by one number, and
// PostgreSQL keeps the two forms apart, so they can't collide.
inline constexpr char kLayoutLock[] = "1668577398, 1";  // "ctxv"
inline constexpr char kStoreLock[] = "1668577398, 2";

}  // namespace ctxvc::storage::postgres
