#include "engine/repository/erasure/purge.h"

#include "engine/repository/format/job_locks.h"
#include "engine/repository/format/row_kinds.h"
#include "storage/store.h"

namespace ctxvc {

void purge_pending(Repository& repository) {
  const MutexLock lock(repository.job_locks().purge);
  std::vector<storage::Range> ranges;
  std::vector<storage::Batch> done;
  repository.store().for_each(
      keys::all_of(keys::Table::kPurges), [&](std::string_view key, std::string_view also) {
        const auto id = keys::context_of(key);
        if (id != ContextId()) ranges.push_back(keys::under(keys::of_context(id)));
        if (!also.empty()) ranges.push_back(keys::under(std::string(also)));
        done.push_back({.owner = std::string(id.view()), .makes_room = true});
        done.back().erase(std::string(key));
      });
  if (ranges.empty()) return;
  try {
    repository.store().purge(ranges);
    for (const storage::Batch& batch : done) std::ignore = repository.store().write(batch);
  } catch (const Error& error) {
    // kUnavailable would tell the caller that nothing has changed, but the rows are already gone.
    if (error.code() != ErrorCode::kUnavailable) throw;
    fail(ErrorCode::kOutcomeUnknown,
         "what was dropped or erased can't be read any more, but may still be in the store's "
         "files; the daemon keeps trying, and `gc` waits for it ({})",
         error.what());
  }
}

}  // namespace ctxvc
