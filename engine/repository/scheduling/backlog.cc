#include "engine/repository/scheduling/backlog.h"

#include <set>

#include "engine/repository/catalog/cases.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/objects/erasure.h"
#include "engine/repository/scheduling/sweep.h"

namespace ctxvc {
namespace {

constexpr size_t kRowsMax = 1000;
constexpr Duration kOverdueAfter = std::chrono::minutes(1);

}  // namespace

Backlog backlog_of(Repository& repository) {
  storage::Store& store = repository.store();
  const Time now = repository.clock().now();
  Backlog backlog;
  std::set<std::string> erasures;  // The keys of the erasures whose bytes may still be on disk.

  // Work that failed is listed up to kSweepRetryAfter in the future, so scan that far. The
  // context's header still has the time at which the work first fell due.
  for (const auto& [time, id] : list_due(repository, now + kSweepRetryAfter, kRowsMax)) {
    const auto row = store.get(keys::of(id, keys::Row::kHeader));
    if (!row) continue;
    const Header header = Header::decode(*row);
    if (header.due > now) continue;
    backlog.lag = std::max(backlog.lag, now - header.due);
    for (const Serial serial : header.pending_erasures) {
      if (erasures.size() < kRowsMax) erasures.insert(keys::of(id, keys::Row::kErasure, serial));
    }
  }

  store.scan(keys::all_of(keys::Table::kPurges), [&](std::string_view key, std::string_view) {
    erasures.insert(keys::of(keys::context_of(key), keys::Row::kErasure, keys::last_number(key)));
    return ++backlog.purges < kRowsMax;
  });
  for (const std::string& key : erasures) {
    const auto row = store.get(key);  // The purge mark of a drop has no erasure row.
    if (row &&
        Erasure::decode(Serial{keys::last_number(key)}, *row).erase_at < now - kOverdueAfter) {
      ++backlog.erasures_overdue;
      backlog.overdue.emplace_back(keys::context_of(key), Serial{keys::last_number(key)});
    }
  }
  for (const auto& [id, due] : cases::list_open(store)) {
    // A case in its grace period is due at its end.
    const std::optional<Case> it =
        due < now + kOverdueAfter ? cases::find(store, id) : std::nullopt;
    if (it && !it->is_final() && it->erase_at < now - kOverdueAfter)
      backlog.overdue_cases.push_back(id);
  }
  backlog.erasures_overdue += backlog.overdue_cases.size();
  return backlog;
}

}  // namespace ctxvc
