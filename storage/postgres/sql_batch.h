#pragma once

#include "storage/postgres/connection.h"
#include "storage/store.h"

namespace ctxvc::storage::postgres {

// Translates a batch into SQL statements that are sent together. They take the batch's locks, check
// its conditions, and apply its writes if the conditions held.
//
// An absent row can't be locked, so the locks are advisory: one for each context, and one for each
// key of `index_rows`. A failed condition disables the writes through a setting that lasts for the
// transaction. Raising an error instead would fill the server's log with lost races.
class SqlBatch {
 public:
  explicit SqlBatch(const Batch& batch);

  std::span<const Statement> statements() const { return statements_; }
  // The time to add to the usual timeout, for the batch's size.
  Timeout extra_timeout() const { return extra_patience_; }
  bool conditions_held(std::span<const Rows> answers) const;

 private:
  void lock(const Batch& batch);
  void check(const Batch::Condition& condition);
  void erase(const Range& range);
  void apply(std::span<const Batch::Write* const> writes, std::string_view owner);

  std::vector<Statement> statements_;
  size_t conditions_;
  Timeout extra_patience_{};
};

}  // namespace ctxvc::storage::postgres
