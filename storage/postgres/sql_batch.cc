#include "storage/postgres/sql_batch.h"

#include <algorithm>
#include <set>

#include "storage/postgres/name_order.h"
#include "storage/postgres/tables.h"

namespace ctxvc::storage::postgres {
namespace {

using Write = Batch::Write;

// By default the server's lock table has room for 64 locks a session. A batch that needs more than
// this limit locks the whole store instead.
constexpr size_t kLocksMax = 48;
constexpr size_t kBytesPerMillisecond = 2048, kRowsPerMillisecond = 2;
constexpr Timeout kRangePatience = std::chrono::minutes(1);
constexpr char kConditionsHold[] = "current_setting('ctxvc.conditions') = 'hold'";

// The number of a key's advisory lock. It is an FNV-1a hash, because every daemon must compute the
// same number.
int64_t lock_of(std::string_view key) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : table_of(key) == Table::kContextRows ? context_of(key) : key) {
    hash = (hash ^ byte) * 0x100000001B3;
  }
  return static_cast<int64_t>(hash);
}

}  // namespace

SqlBatch::SqlBatch(const Batch& batch) : conditions_(batch.conditions.size()) {
  lock(batch);
  for (const Batch::Condition& condition : batch.conditions) check(condition);
  // An empty batch serves as a sync. A commit waits for the WAL, and so for all earlier commits,
  // only if it changed something, so make a dummy update.
  if (batch.writes.empty()) statements_.push_back({"UPDATE ctxvc.layout SET version = version"});

  // Erase the ranges first. Then apply each key's last write, unless a later range erased the key.
  std::map<std::string_view, const Write*> last;
  size_t bytes = 0;
  for (const Write& write : batch.writes) {
    bytes += write.operand.size();
    if (write.kind != Write::kEraseRange) {
      last[write.key] = &write;
    } else if (write.key < write.operand) {
      last.erase(last.lower_bound(write.key), last.lower_bound(write.operand));
      erase({write.key, write.operand});
    }
  }
  extra_patience_ += Timeout(bytes / kBytesPerMillisecond + last.size() / kRowsPerMillisecond);
  std::map<std::pair<std::string, Write::Kind>, std::vector<const Write*>> alike;
  for (const auto& [key, write] : last) alike[{partition_of(key), write->kind}].push_back(write);
  for (const auto& [kind, writes] : alike) apply(writes, batch.owner);
}

bool SqlBatch::conditions_held(std::span<const Rows> answers) const {
  return std::ranges::all_of(answers.subspan(1, conditions_),
                             [](const Rows& failures) { return failures.size() == 0; });
}

// Takes the locks in ascending order, so that batches can't deadlock on them. An erased range locks
// only its first key, even if it extends beyond what that lock covers. That is safe because it can
// only remove rows, and `check` locks every row that a condition reads.
void SqlBatch::lock(const Batch& batch) {
  std::set<int64_t> locks;
  for (const Batch::Condition& condition : batch.conditions) locks.insert(lock_of(condition.key));
  for (const Write& write : batch.writes) locks.insert(lock_of(write.key));
  if (locks.size() > kLocksMax) {
    statements_.push_back({fmt::format("SELECT pg_advisory_xact_lock({})", kStoreLock)});
    return;
  }
  statements_.push_back(
      {fmt::format("SELECT pg_advisory_xact_lock_shared({}), pg_advisory_xact_lock(unnest($1))",
                   kStoreLock),
       {Parameter::array(std::vector(locks.begin(), locks.end()))}});
}

void SqlBatch::check(const Batch::Condition& condition) {
  const Table table = table_of(condition.key);
  statements_.push_back(
      {fmt::format("SELECT set_config('ctxvc.conditions', 'failed', true)"
                   " WHERE (SELECT value FROM {} WHERE {} FOR NO KEY UPDATE) IS DISTINCT FROM $3",
                   partition_of(condition.key), match(table, "$1", "$2")),
       {Parameter::bytes(context_of(condition.key)), Parameter::bytes(condition.key),
        Parameter::bytes(condition.value)}});
}

void SqlBatch::erase(const Range& range) {
  for (const Piece& piece : pieces_of(range)) {
    const auto erase_from = [&](const std::string& relation) {
      statements_.push_back({fmt::format("DELETE FROM {} WHERE {} AND {}", relation,
                                         piece.condition(), kConditionsHold),
                             piece.parameters()});
    };
    erase_from(piece.relation());
    if (piece.table == Table::kNameRows) erase_from(name_order::beside(piece.relation()));
    extra_patience_ =
        std::max(extra_patience_, piece.is_in_one_context() ? kRangePatience : kLongTimeout);
  }
}

// Adds the statements for `writes`, which must all be of the same kind and for the same partition.
void SqlBatch::apply(std::span<const Write* const> writes, std::string_view owner) {
  const Table table = table_of(writes.front()->key);
  const std::string partition = partition_of(writes.front()->key);
  std::vector<std::string_view> contexts, keys, values;
  for (const Write* write : writes) {
    contexts.push_back(table == Table::kContextRows ? context_of(write->key) : owner);
    keys.push_back(write->key);
    values.push_back(write->operand);
  }
  if (table == Table::kNameRows) {
    const std::string order = name_order::beside(partition);
    statements_.push_back(
        {fmt::format("DELETE FROM {} WHERE key = ANY ($1) AND {}", order, kConditionsHold),
         {Parameter::array(keys)}});
    statements_.push_back(name_order::insertion(order, keys, values, kConditionsHold));
  }
  Statement& statement = statements_.emplace_back();
  statement.parameters.push_back(Parameter::array(contexts));
  statement.parameters.push_back(Parameter::array(keys));
  if (writes.front()->kind == Write::kErase) {
    statement.sql =
        fmt::format("DELETE FROM {} USING unnest($1, $2) AS gone (c, k) WHERE {} AND {}", partition,
                    match(table, "c", "k"), kConditionsHold);
    return;
  }
  statement.parameters.push_back(Parameter::array(values));
  statement.sql = fmt::format(
      "INSERT INTO {} SELECT unnest($1), unnest($2), unnest($3) WHERE {} ON CONFLICT ({})"
      " DO UPDATE SET value = excluded.value{}",
      partition, kConditionsHold, primary_key_of(table),
      table != Table::kContextRows ? ", context = excluded.context" : "");
}

}  // namespace ctxvc::storage::postgres
