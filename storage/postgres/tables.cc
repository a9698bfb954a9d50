#include "storage/postgres/tables.h"

#include <algorithm>
#include <array>

#include "storage/name_rows.h"
#include "storage/postgres/name_order.h"
#include "storage/postgres/reads.h"

namespace ctxvc::storage::postgres {
namespace {

constexpr int64_t kLayoutVersion = 2;
constexpr size_t kContextBytes = 16;
constexpr char kContextsFirst[] = "C", kContextsEnd[] = "D";
constexpr char kNamesFirst[] = "N", kNamesEnd[] = "P";

// A context's partition goes by the last byte of its id, which is random, and a name's by the first
// of its hash. Each prepared statement and each lock of the parent is repeated for every partition,
// which is why there are not more.
int partition_count(Table table) {
  return table == Table::kContextRows ? 64 : table == Table::kNameRows ? 16 : 0;
}

std::string partition_expression(Table table, std::string_view context, std::string_view key) {
  return table == Table::kContextRows
             ? fmt::format("(get_byte('\\x00'::bytea || {0}, length({0})) % {1})", context,
                           partition_count(table))
             : fmt::format("(get_byte({} || '\\x00'::bytea, 1) % {})", key, partition_count(table));
}

std::string partition_name(Table table, int number) {
  return fmt::format("{}_{:02}", name_of(table), number);
}

std::vector<std::string> all_partitions(Table table) {
  std::vector<std::string> all(partition_count(table));
  for (int number = 0; std::string & name : all) name = partition_name(table, number++);
  return all;
}

void add_tables(std::vector<Statement>& out) {
  for (const Table table : {Table::kContextRows, Table::kNameRows}) {
    out.push_back(
        {fmt::format("CREATE TABLE {} (context bytea NOT NULL, key bytea NOT NULL,"
                     " value bytea NOT NULL) PARTITION BY LIST ({})",
                     name_of(table), partition_expression(table, "context", "key"))});
    // The fill factor leaves room in each page, so that a context's header row can be updated
    // without touching the index.
    for (int number = 0; number < partition_count(table); ++number) {
      out.push_back({fmt::format(
          "CREATE TABLE {} PARTITION OF {} (PRIMARY KEY ({}))"
          " FOR VALUES IN ({}) WITH (fillfactor = 90)",
          partition_name(table, number), name_of(table), primary_key_of(table), number)});
    }
  }
  out.push_back(
      {"CREATE TABLE ctxvc.index_data (context bytea NOT NULL, key bytea PRIMARY KEY,"
       " value bytea NOT NULL)"});
  // Otherwise ANALYZE would copy values to pg_statistic, where no erasure can remove them.
  for (const Table table : {Table::kContextRows, Table::kNameRows, Table::kIndexRows})
    out.push_back({fmt::format("ALTER TABLE {} ALTER value SET STATISTICS 0", name_of(table))});
  name_order::add_table(out, partition_expression(Table::kNameRows, "context", "key"),
                        all_partitions(Table::kNameRows));
}

// A daemon of 0.1.0 checks the layout only as it starts, so one that is still running would go on
// with rows that it misreads. Renaming the tables waits for its transactions, and then each of its
// statements meets a view that says why it fails. It answers every call as unavailable.
constexpr const char* kFromLayout1[] = {
    "ALTER TABLE ctxvc.context_rows RENAME TO old_context_rows",
    "ALTER TABLE ctxvc.index_rows RENAME TO old_index_rows",
    "INSERT INTO ctxvc.context_data SELECT context, key, value FROM ctxvc.old_context_rows",
    "INSERT INTO ctxvc.name_data SELECT context, key, value FROM ctxvc.old_index_rows"
    " WHERE key >= 'N' AND key < 'P'",
    "INSERT INTO ctxvc.index_data SELECT context, key, value FROM ctxvc.old_index_rows"
    " WHERE key < 'N' OR key >= 'P'",
    "DROP TABLE ctxvc.old_context_rows, ctxvc.old_index_rows",
    "CREATE FUNCTION ctxvc.refuse_layout_1() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$BEGIN"
    " RAISE 'a newer ctxvc has upgraded this database; stop this daemon, and upgrade it too'; "
    "END$$",
    "CREATE VIEW ctxvc.context_rows AS SELECT * FROM ctxvc.context_data_00"
    " WHERE ctxvc.refuse_layout_1() WITH CHECK OPTION",
    "CREATE VIEW ctxvc.index_rows AS SELECT * FROM ctxvc.index_data"
    " WHERE ctxvc.refuse_layout_1() WITH CHECK OPTION",
    "UPDATE ctxvc.layout SET version = 2",
};

void upgrade_layout_1(Connection& connection) {
  std::vector<Statement> statements = {{"BEGIN"}};
  add_tables(statements);
  for (const char* sql : kFromLayout1) statements.push_back({sql});
  connection.run(statements, kLongTimeout);

  std::vector<std::string> keys, rows;
  const auto index_names = [&] {
    const std::vector<std::string_view> some_keys(keys.begin(), keys.end());
    const std::vector<std::string_view> some_rows(rows.begin(), rows.end());
    connection.run(name_order::insertion(name_order::kTable, some_keys, some_rows, "true"));
    keys.clear();
    rows.clear();
  };
  Reads([&](const Statement& statement) {
    return connection.run(statement, kLongTimeout);
  }).for_each({name_rows::kFirstKey, name_rows::kEndKey}, [&](auto key, auto row) {
    keys.emplace_back(key);
    rows.emplace_back(row);
    if (keys.size() == 1000) index_names();
  });
  index_names();
  connection.run({"COMMIT"}, kLongTimeout);
}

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
    statements.push_back({"CREATE TABLE ctxvc.layout (version bigint PRIMARY KEY)"});
    add_tables(statements);
    statements.push_back({fmt::format("INSERT INTO ctxvc.layout VALUES ({})", kLayoutVersion)});
    connection.run(statements, kLongTimeout);
  }
  if (stored_layout(connection) == 1) upgrade_layout_1(connection);
  if (const int64_t version = stored_layout(connection); version != kLayoutVersion) {
    refuse("the tables in PostgreSQL have layout {}, and this ctxvc knows only {}; upgrade it",
           version, kLayoutVersion);
  }
  // Check the role's rights now, rather than fail at the first write or erasure.
  const Rows foreign = connection.run(
      {"SELECT relname::text FROM pg_class WHERE relnamespace = 'ctxvc'::regnamespace"
       " AND relkind IN ('r', 'p') AND relname ~ '^(layout$|name_order|(context|name|index)_data)'"
       " AND NOT pg_has_role(relowner, 'USAGE')"});
  if (foreign.size() != 0) {
    fail(ErrorCode::kUnavailable,
         "the PostgreSQL role must own the table ctxvc.{}, to rewrite it after an erasure; use "
         "ALTER TABLE ... OWNER TO",
         foreign.bytes(0, 0));
  }
}

Table table_of(std::string_view key) {
  if (key.starts_with(kContextsFirst)) return Table::kContextRows;
  return key >= kNamesFirst && key < kNamesEnd ? Table::kNameRows : Table::kIndexRows;
}

const char* name_of(Table table) {
  constexpr std::array kNames = {"ctxvc.context_data", "ctxvc.name_data", "ctxvc.index_data"};
  return kNames.at(static_cast<size_t>(table));
}

std::string partition_of(std::string_view key) {
  const Table table = table_of(key);
  if (table == Table::kIndexRows) return name_of(table);
  const std::string_view part = table == Table::kContextRows ? context_of(key) : key.substr(1, 1);
  return partition_name(
      table, (part.empty() ? 0 : static_cast<uint8_t>(part.back())) % partition_count(table));
}

const char* primary_key_of(Table table) {
  return table == Table::kContextRows ? "context, key" : "key";
}

std::string_view context_of(std::string_view key) {
  return table_of(key) == Table::kContextRows ? key.substr(1, kContextBytes) : "";
}

std::string match(Table table, std::string_view context, std::string_view key) {
  if (table != Table::kContextRows) return fmt::format("key = {}", key);
  return fmt::format("context = {} AND key = {}", context, key);
}

std::string match_in_parent(Table table, std::string_view context, std::string_view key) {
  return fmt::format("{} AND {} = {}", match(table, context, key),
                     partition_expression(table, "context", "key"),
                     partition_expression(table, context, key));
}

std::string Piece::relation() const {
  const bool has_one = table == Table::kNameRows
                           ? range.first.substr(0, 2) == range.end.substr(0, 2)
                           : is_in_one_context();
  return has_one ? partition_of(range.first) : name_of(table);
}

std::vector<std::string> Piece::partitions() const {
  std::vector<std::string> all =
      relation() == name_of(table) ? all_partitions(table) : std::vector{relation()};
  if (table == Table::kNameRows) {
    for (const std::string& each : std::vector(all)) all.push_back(name_order::beside(each));
  }
  return all;
}

bool Piece::is_in_one_context() const {
  return table == Table::kContextRows && table_of(range.end) == table &&
         context_of(range.first) == context_of(range.end);
}

const char* Piece::condition() const {
  if (table != Table::kContextRows) return "key >= $2 AND key < $4";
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
  std::vector<Piece> pieces;
  std::string first = range.first;
  for (const char* bound : {kContextsFirst, kContextsEnd, kNamesFirst, kNamesEnd}) {
    pieces.push_back({table_of(first), {first, std::min<std::string>(range.end, bound)}});
    first = std::max<std::string>(first, bound);
  }
  pieces.push_back({table_of(first), {first, range.end}});
  std::erase_if(pieces, [](const Piece& piece) { return piece.range.first >= piece.range.end; });
  return pieces;
}

}  // namespace ctxvc::storage::postgres
