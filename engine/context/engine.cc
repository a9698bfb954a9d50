#include "engine/context/engine.h"

#include <algorithm>

namespace ctxvc {

namespace {

thread_local int deferrals = 0;

}  // namespace

DeferredSync::DeferredSync() { ++deferrals; }

DeferredSync::~DeferredSync() { --deferrals; }

Engine::Engine(Repository& repository) : repository(repository) {
  repository.subscribe([this](const ChangeNotice& change) {
    if (change.outdates_reads()) policies.release(change.context);
  });
}

void Engine::run_and_sync(const std::function<void()>& work) {
  const auto sync = [&] {
    if (deferrals == 0 && !repository.is_synced()) repository.sync();
  };
  try {
    const DeferredSync for_nested_operations;
    repository.retrying(work);
  } catch (const Error& error) {
    // An error can reveal unsynced state too, so sync before reporting it. kUnavailable needs no
    // sync: it says only that nothing was changed, which is true either way.
    if (error.code() != ErrorCode::kUnavailable) sync();
    throw;
  }
  sync();
}

bool Engine::picks_canary(const Link& link, std::string_view reader) const {
  return !link.canary.empty() && std::ranges::any_of(hooks, [&](const ContextHooks* each) {
    return each->picks_canary(link, reader);
  });
}

}  // namespace ctxvc
