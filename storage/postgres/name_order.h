#pragma once

#include <functional>

#include "storage/postgres/connection.h"
#include "storage/store.h"

// The table `name_order`, which has a row for each name in a name row (see storage/name_rows.h),
// and an index that puts them in order. It is partitioned as `name_data` is, so a purge of a name's
// row rewrites the one partition and index that had the name.
namespace ctxvc::storage::postgres::name_order {

inline constexpr char kTable[] = "ctxvc.name_order";

// The table or partition that goes with `relation`, which is `name_data` or a partition of it.
std::string beside(std::string_view relation);

// Adds the statements that create the table, given how `name_data` is partitioned.
void add_table(std::vector<Statement>& out, std::string_view partitioning,
               std::span<const std::string> data_partitions);

// A statement that adds the names in these rows to `relation`, if the SQL `condition` holds.
Statement insertion(std::string_view relation, std::span<const std::string_view> keys,
                    std::span<const std::string_view> rows, std::string_view condition);

// As `Store::scan_names`.
void scan(const std::function<Rows(const Statement&)>& fetch, std::string_view first,
          const Reader::Visitor& visit);

}  // namespace ctxvc::storage::postgres::name_order
