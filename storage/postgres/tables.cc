#include "storage/postgres/tables.h"

#include <algorithm>

namespace ctxvc::storage::postgres {
namespace {

constexpr int64_t kLayoutVersion = 2;
constexpr size_t kContextBytes = 16;
constexpr char kContextsFirst[] = "C", kContextsEnd[] = "D";

// The fill factor leaves room in each page, so that a context's header row can be updated without
// touching the index.
constexpr const char* kLayout[] = {
    "CREATE TABLE ctxvc.layout (version bigint PRIMARY KEY)",
    "CREATE TABLE ctxvc.context_data (context bytea, key bytea, value bytea NOT NULL,"
    " PRIMARY KEY (context, key)) WITH (fillfactor = 90)",
    "CREATE TABLE ctxvc.index_data (context bytea NOT NULL, key bytea PRIMARY KEY,"
    " value bytea NOT NULL)",
    // Otherwise ANALYZE would copy values to pg_statistic, where no erasure can remove them.
    "ALTER TABLE ctxvc.context_data ALTER value SET STATISTICS 0",
    "ALTER TABLE ctxvc.index_data ALTER value SET STATISTICS 0",
};

// A daemon of 0.1.0 checks the layout only as it starts, so one that is still running would go on
// with rows that it misreads. Renaming the tables waits for its transactions, and then each of its
// statements meets a view that says why it fails. It answers every call as unavailable.
constexpr const char* kFromLayout1[] = {
    "ALTER TABLE ctxvc.context_rows RENAME TO context_data",
    "ALTER TABLE ctxvc.index_rows RENAME TO index_data",
    "CREATE FUNCTION ctxvc.refuse_layout_1() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$BEGIN"
    " RAISE 'a newer ctxvc has upgraded this database; stop this daemon, and upgrade it too'; "
    "END$$",
    "CREATE VIEW ctxvc.context_rows AS SELECT * FROM ctxvc.context_data"
    " WHERE ctxvc.refuse_layout_1() WITH CHECK OPTION",
    "CREATE VIEW ctxvc.index_rows AS SELECT * FROM ctxvc.index_data"
    " WHERE ctxvc.refuse_layout_1() WITH CHECK OPTION",
    "UPDATE ctxvc.layout SET version = 2",
};

int64_t stored_layout(Connection& connection) {
  return connection.run({"SELECT max(version) FROM ctxvc.layout"}).number(0, 0);
}

}  // namespace

void prepare_tables(Connection& connection) {
  // The lock belongs to the session rather than to a transaction. The statements below therefore
  // start new transactions, and see any tables that another daemon created while this one waited.
  connection.run({"SET lock_timeout = '1min'"});
  connection.run({fmt::format("SELECT pg_advisory_lock({})", kLayoutLock)}, kLongTimeout);
  const Rows found =
      connection.run({"SELECT to_regnamespace('ctxvc'), to_regclass('ctxvc.layout')"});
  if (found.is_null(0, 1)) {
    std::vector<Statement> statements;
    if (found.is_null(0, 0)) statements.push_back({"CREATE SCHEMA ctxvc"});
    for (const char* sql : kLayout) statements.push_back({sql});
    statements.push_back({fmt::format("INSERT INTO ctxvc.layout VALUES ({})", kLayoutVersion)});
    connection.run(statements);
  }
  if (stored_layout(connection) == 1) {
    std::vector<Statement> statements;
    for (const char* sql : kFromLayout1) statements.push_back({sql});
    connection.run(statements, kLongTimeout);
  }
  if (const int64_t version = stored_layout(connection); version != kLayoutVersion) {
    refuse("the tables in PostgreSQL have layout {}, and this ctxvc knows only {}; upgrade it",
           version, kLayoutVersion);
  }
  // Check the role's rights now, rather than fail at the first write or erasure.
  const Rows foreign = connection.run(
      {"SELECT relname::text FROM pg_class WHERE relnamespace = 'ctxvc'::regnamespace"
       " AND relname IN ('layout', 'context_data', 'index_data')"
       " AND NOT pg_has_role(relowner, 'USAGE')"});
  if (foreign.size() != 0) {
    fail(ErrorCode::kUnavailable,
         "the PostgreSQL role must own the table ctxvc.{}, to vacuum it after an erasure; use "
         "ALTER TABLE ... OWNER TO",
         foreign.bytes(0, 0));
  }
}

Table table_of(std::string_view key) {
  return key.starts_with(kContextsFirst) ? Table::kContextRows : Table::kIndexRows;
}

const char* name_of(Table table) {
  return table == Table::kContextRows ? "ctxvc.context_data" : "ctxvc.index_data";
}

const char* primary_key_of(Table table) {
  return table == Table::kContextRows ? "context, key" : "key";
}

std::string_view context_of(std::string_view key) {
  return table_of(key) == Table::kContextRows ? key.substr(1, kContextBytes) : "";
}

std::string match(Table table, std::string_view context, std::string_view key) {
  if (table == Table::kIndexRows) return fmt::format("key = {}", key);
  return fmt::format("context = {} AND key = {}", context, key);
}

bool Piece::is_in_one_context() const {
  return table == Table::kContextRows && table_of(range.end) == table &&
         context_of(range.first) == context_of(range.end);
}

const char* Piece::condition() const {
  if (table == Table::kIndexRows) return "key >= $2 AND key < $4";
  if (is_in_one_context()) return "context = $1 AND key >= $2 AND key < $4";
  return "(context, key) >= ($1, $2) AND context <= $3 AND key < $4";
}

std::vector<Parameter> Piece::parameters() const {
  const std::string last(kContextBytes, '\xFF');
  return {Parameter::bytes(context_of(range.first)), Parameter::bytes(range.first),
          Parameter::bytes(range.end == kContextsEnd ? last : context_of(range.end)),
          Parameter::bytes(range.end)};
}

std::vector<Piece> pieces_of(const Range& range) {
  const std::string first = kContextsFirst, end = kContextsEnd;
  std::vector<Piece> pieces = {
      {Table::kIndexRows, {range.first, std::min(range.end, first)}},
      {Table::kContextRows, {std::max(range.first, first), std::min(range.end, end)}},
      {Table::kIndexRows, {std::max(range.first, end), range.end}}};
  std::erase_if(pieces, [](const Piece& piece) { return piece.range.first >= piece.range.end; });
  return pieces;
}

}  // namespace ctxvc::storage::postgres
