#include "storage/postgres/reads.h"

#include <algorithm>

#include "storage/postgres/tables.h"

namespace ctxvc::storage::postgres {
namespace {

constexpr int kFirstStretchRows = 32, kStretchRowsMax = 2048, kStretchGrowth = 8;
constexpr int64_t kStretchBytesPerRow = 4096;

int grown(int rows) { return std::min(rows * kStretchGrowth, kStretchRowsMax); }

// SQL for a row's value, or for null once the values of the earlier rows add up to `bytes_max`.
// This bounds a chunk's size cheaply, because taking a value's length doesn't fetch the value.
std::string value_within(std::string_view bytes_max, std::string_view order) {
  return fmt::format(
      "CASE WHEN sum(octet_length(value)) OVER (ORDER BY {} ROWS UNBOUNDED PRECEDING)"
      " - octet_length(value) < {} THEN value END",
      order, bytes_max);
}

// Visits the rows that came with a value. Returns their count, or nothing if the visitor stopped.
std::optional<int> visit_stretch(const Rows& rows, const Reader::Visitor& visit) {
  int row = 0;
  for (; row < rows.size() && !rows.is_null(row, 1); ++row) {
    if (!visit(rows.bytes(row, 0), rows.bytes(row, 1))) return std::nullopt;
  }
  return row;
}

}  // namespace

std::optional<std::string> Reads::get(std::string_view key) {
  const Table table = table_of(key);
  const Rows rows = fetch_(
      {fmt::format("SELECT value FROM {} WHERE {}", partition_of(key), match(table, "$1", "$2")),
       {Parameter::bytes(context_of(key)), Parameter::bytes(key)}});
  if (rows.size() == 0) return std::nullopt;
  return std::string(rows.bytes(0, 0));
}

void Reads::get_many(std::span<const std::string> keys, const Visitor& visit) {
  for (int rows_max = grown(kFirstStretchRows); !keys.empty(); rows_max = grown(rows_max)) {
    const Table table = table_of(keys.front());
    std::vector<std::string_view> contexts, wanted;
    for (const std::string& key : keys) {
      if (table_of(key) != table || std::ssize(wanted) == rows_max) break;
      contexts.push_back(context_of(key));
      wanted.push_back(key);
    }
    const std::string partition = partition_of(keys.front());
    const bool has_one = context_of(wanted.front()) == context_of(wanted.back()) &&
                         (table != Table::kNameRows || wanted.size() == 1);
    const Rows rows = fetch_(
        {fmt::format("SELECT k, {}, n FROM unnest($1, $2) WITH ORDINALITY AS wanted (c, k, n),"
                     " LATERAL (SELECT value FROM {} WHERE {} LIMIT 1) AS found ORDER BY n",
                     value_within("$3", "n"), has_one ? partition : name_of(table),
                     has_one ? match(table, "c", "k") : match_in_parent(table, "c", "k")),
         {Parameter::array(contexts), Parameter::array(wanted),
          Parameter::number(rows_max * kStretchBytesPerRow)}});
    const std::optional<int> visited = visit_stretch(rows, visit);
    if (!visited) return;
    keys = keys.subspan(*visited < rows.size() ? rows.number(*visited, 2) - 1 : wanted.size());
  }
}

void Reads::scan(const Range& range, const Visitor& visit) {
  for (Piece& piece : pieces_of(range)) {
    const char* order = primary_key_of(piece.table);
    for (int rows_max = kFirstStretchRows;; rows_max = grown(rows_max)) {
      Statement stretch{
          fmt::format("SELECT key, {} FROM {} WHERE {} ORDER BY {} LIMIT $5",
                      value_within("$6", order), piece.relation(), piece.condition(), order),
          piece.parameters()};
      stretch.parameters.push_back(Parameter::number(rows_max));
      stretch.parameters.push_back(Parameter::number(rows_max * kStretchBytesPerRow));
      const Rows rows = fetch_(stretch);
      const std::optional<int> visited = visit_stretch(rows, visit);
      if (!visited) return;
      if (*visited == rows.size() && rows.size() < rows_max) break;
      piece.range.first = std::string(rows.bytes(*visited - 1, 0)) + '\0';
    }
  }
}

}  // namespace ctxvc::storage::postgres
