#include "engine/history/rewrites.h"

#include <algorithm>

#include "engine/history/keys.h"

namespace ctxvc {
namespace {

using keys::Row;
using Write = storage::Batch::Write;

// Agrees with `copy_growth` in engine/backup/contexts.cc. What neither knows counts as a rewrite.
bool is_growth(Row row, const Write& write, const Header& stored) {
  if (row == Row::kRef) return true;
  if (write.kind != Write::kPut) return false;
  switch (row) {
    case Row::kCommit:
    case Row::kErasure:
    case Row::kIdIndex:
    case Row::kJournal:
    case Row::kNote:
      return Serial{keys::last_number(write.key)} > stored.last_serial;
    case Row::kValue:
      return writer_of(ValueId{keys::last_number(write.key)}) > stored.last_serial;
    case Row::kImported:
      return keys::last_number(write.key) >= stored.imported;
    case Row::kCheckpoint:  // It comes with the commit that follows it.
      return true;
    default:
      return false;
  }
}

}  // namespace

bool is_rewrite(const ContextId& context, const Header& stored, const storage::Batch& batch) {
  const std::string prefix = keys::of_context(context);
  const auto rewrites = [&](const Write& write) {
    return write.key.starts_with(prefix) &&
           !is_growth(Row{write.key[prefix.size()]}, write, stored);
  };
  return std::ranges::any_of(batch.writes, rewrites);
}

}  // namespace ctxvc
