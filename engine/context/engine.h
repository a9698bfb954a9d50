#pragma once

#include <optional>

#include "engine/context/hooks.h"
#include "engine/context/policy/parse/policy_cache.h"
#include "engine/repository/repository.h"

namespace ctxvc {

// The state that all operations on contexts share. `Database` creates it. Thread-safe once the
// modules have been added.
struct Engine {
  // The repository must outlive the engine.
  explicit Engine(Repository& repository);

  // Runs one operation for a caller, with optimistic retry. It returns, or throws, only once all
  // that the operation wrote or read is durable, so no answer shows what a power cut could undo.
  template <typename Work>
  auto run(Work work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      run_and_sync(std::ref(work));
    } else {
      std::optional<decltype(work())> result;
      run_and_sync([&] { result.emplace(work()); });
      return std::move(*result);
    }
  }

  bool picks_canary(const Link& link, std::string_view reader) const;

  Repository& repository;
  PolicyCache policies;
  std::vector<ContextHooks*> hooks;

 private:
  void run_and_sync(const std::function<void()>& work);
};

// Enables group commit. While a `DeferredSync` exists, operations on its thread return without
// waiting for the disk. Its creator must sync before showing their results to anyone.
class DeferredSync {
 public:
  DeferredSync();
  ~DeferredSync();
  DeferredSync(const DeferredSync&) = delete;
  DeferredSync& operator=(const DeferredSync&) = delete;
};

}  // namespace ctxvc
