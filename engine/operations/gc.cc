#include "engine/operations/gc.h"

#include "engine/catalog/heirs.h"
#include "engine/history/keys.h"
#include "engine/lifecycle/garbage.h"
#include "engine/lifecycle/inherited.h"
#include "engine/lifecycle/sweep.h"

namespace ctxvc {
namespace {

// Finds the garbage without the lock, then takes it, and spares what writers have reached since.
uint64_t collect(Engine& engine, const ContextId& id) {
  const auto copy = engine.load_copy(id);
  if (!copy) return 0;
  Garbage garbage;
  InheritedCommits inherited;
  try {
    garbage.survey(*copy, engine.clock().now());
    if (garbage.empty()) return 0;
    inherited.find(engine, *copy);
  } catch (const Error&) {
    if (engine.open(id)) throw;
    return 0;  // Dropped meanwhile.
  }

  std::optional<Handle> handle = engine.open(id);
  if (!handle) return 0;
  // What another daemon has collected or trimmed meanwhile is still in the first survey.
  if (engine.is_shared() && !(*handle)->header().only_grew_since(copy->header())) throw Overtaken();
  stop_pins_in_flight(engine, *handle);
  garbage.survey(**handle, handle->now(), inherited.find(engine, **handle));
  return garbage.empty() ? 0 : garbage.remove(engine, *handle);
}

}  // namespace

Collected collect_garbage(Engine& engine) {
  Collected result{.bytes_before = engine.store().disk_bytes()};
  {
    const MutexLock one_at_a_time(engine.gc_mutex());
    for (const Names::Entry& entry : engine.names().in_stored_order("")) {
      try {
        engine.resuming([&] { result.commits_removed += collect(engine, entry.id); });
      } catch (const Error& error) {
        // The compaction below reports it, once the other contexts have had their turn.
        if (error.code() != ErrorCode::kDamaged) throw;
      }
    }
  }
  Heirs(engine.store(), engine.names()).prune();
  engine.requests().remove_old(engine.clock().now());
  purge_pending(engine);
  const storage::Range everything = keys::under("");
  engine.store().purge({&everything, 1});
  result.bytes_after = engine.store().disk_bytes();
  return result;
}

}  // namespace ctxvc
