#pragma once

#include "storage/postgres/connection.h"
#include "storage/store.h"

namespace ctxvc::storage::postgres {

// Implements `Reader` with SQL. Rows are fetched in chunks of growing size, with one statement for
// each chunk. The visitor runs between statements, never during one.
class Reads final : public Reader {
 public:
  using Fetch = std::function<Rows(const Statement&)>;
  explicit Reads(Fetch fetch) : fetch_(std::move(fetch)) {}

  std::optional<std::string> get(std::string_view key) override;
  void get_many(std::span<const std::string> keys, const Visitor& visit) override;
  void scan(const Range& range, const Visitor& visit) override;

 private:
  Fetch fetch_;
};

}  // namespace ctxvc::storage::postgres
