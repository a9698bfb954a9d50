#include "storage/postgres/name_order.h"

#include "storage/name_rows.h"

namespace ctxvc::storage::postgres::name_order {
namespace {

// An entry of an index can't be as long as a name can, so the index has only a name's start.
std::pair<std::string_view, std::string_view> start_and_rest(std::string_view name) {
  const std::string_view start = name.substr(0, 1024);
  return {start, name.substr(start.size())};
}

}  // namespace

std::string beside(std::string_view relation) {
  return kTable + std::string(relation.substr(std::string_view("ctxvc.name_data").size()));
}

void add_table(std::vector<Statement>& out, std::string_view partitioning,
               std::span<const std::string> data_partitions) {
  out.push_back(
      {fmt::format("CREATE TABLE {} (context bytea NOT NULL, key bytea NOT NULL,"
                   " start bytea NOT NULL, rest bytea NOT NULL) PARTITION BY LIST ({})",
                   kTable, partitioning)});
  for (int number = 0; const std::string& each : data_partitions) {
    out.push_back({fmt::format("CREATE TABLE {} PARTITION OF {} FOR VALUES IN ({})", beside(each),
                               kTable, number++)});
  }
  // Otherwise ANALYZE would copy names to pg_statistic, where no erasure can remove them.
  out.push_back({fmt::format(
      "ALTER TABLE {} ALTER start SET STATISTICS 0, ALTER rest SET STATISTICS 0", kTable)});
  out.push_back({fmt::format("CREATE INDEX ON {} (key)", kTable)});
  out.push_back({fmt::format("CREATE INDEX ON {} (start)", kTable)});
}

Statement insertion(std::string_view relation, std::span<const std::string_view> keys,
                    std::span<const std::string_view> rows, std::string_view condition) {
  std::vector<std::string_view> ids, row_keys, starts, rests;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!keys[i].starts_with(name_rows::kFirstKey)) continue;
    name_rows::for_each_indexed(rows[i], [&](const name_rows::Entry& entry) {
      ids.push_back(entry.id);
      row_keys.push_back(keys[i]);
      std::tie(starts.emplace_back(), rests.emplace_back()) = start_and_rest(entry.name);
    });
  }
  return {fmt::format("INSERT INTO {} SELECT unnest($1), unnest($2), unnest($3), unnest($4)"
                      " WHERE {}",
                      relation, condition),
          {Parameter::array(ids), Parameter::array(row_keys), Parameter::array(starts),
           Parameter::array(rests)}};
}

void scan(const std::function<Rows(const Statement&)>& fetch, std::string_view first,
          const Reader::Visitor& visit) {
  std::string next(first);
  // The limit is part of the SQL, so that the one plan of the prepared statement suits it.
  for (int rows_max = 32;; rows_max = 1024) {
    const auto [start, rest] = start_and_rest(next);
    const Rows rows =
        fetch({fmt::format("SELECT start || rest, context FROM {} WHERE start >= $1"
                           " AND (start > $1 OR rest >= $2) ORDER BY start, rest LIMIT {}",
                           kTable, rows_max),
               {Parameter::bytes(start), Parameter::bytes(rest)}});
    for (int row = 0; row < rows.size(); ++row) {
      if (!visit(rows.bytes(row, 0), rows.bytes(row, 1))) return;
    }
    if (rows.size() < rows_max) return;
    next = std::string(rows.bytes(rows.size() - 1, 0)) + '\0';
  }
}

}  // namespace ctxvc::storage::postgres::name_order
