#include "engine/repository/collection/gc.h"

#include "engine/repository/catalog/child_index.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/collection/garbage.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/format/job_locks.h"
#include "engine/repository/format/keys.h"

namespace ctxvc {
namespace {

// Finds the garbage in a view, without the lock. Then takes the lock, and keeps whatever writers
// have made reachable in the meantime.
uint64_t collect(Repository& repository, const ContextId& id) {
  const auto copy = repository.view(id);
  if (!copy) return 0;
  Garbage garbage;
  InheritedCommits inherited;
  garbage.survey(*copy, repository.clock().now());
  if (garbage.empty()) return 0;
  inherited.find(repository, *copy);

  std::optional<Transaction> transaction = repository.open(id);
  if (!transaction) return 0;
  // After a rewrite, the first survey could list commits that are already gone, so start again.
  if (!(*transaction)->save_version().only_grew_since(copy->save_version()))
    throw ConcurrentChange();
  stop_pins_in_flight(repository, *transaction);
  garbage.survey(**transaction, transaction->now(), inherited.find(repository, **transaction));
  return garbage.empty() ? 0 : garbage.remove(*transaction);
}

}  // namespace

Collected collect_garbage(Repository& repository, const std::function<void()>& before_compacting) {
  Collected result{.bytes_before = repository.store().disk_bytes()};
  {
    const MutexLock one_at_a_time(repository.job_locks().collection);
    for (const Names::Entry& entry : repository.names().in_stored_order("")) {
      try {
        repository.resuming([&] { result.commits_removed += collect(repository, entry.id); });
      } catch (const Error& error) {
        // The compaction below reports the damage, after the other contexts have been collected.
        if (error.code() != ErrorCode::kDamaged) throw;
      }
    }
  }
  repository.children().prune();
  repository.requests().remove_old(repository.clock().now());
  purge_pending(repository);
  before_compacting();
  const storage::Range everything = keys::under("");
  repository.store().purge({&everything, 1});
  result.bytes_after = repository.store().disk_bytes();
  return result;
}

}  // namespace ctxvc
