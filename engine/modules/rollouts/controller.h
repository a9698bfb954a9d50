#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/context/engine.h"
#include "engine/context/reading/lineage.h"
#include "engine/modules/rollouts/metrics.h"

namespace ctxvc::rollouts {

// The background work of rollouts, which no turn waits for: it trips the breaker, saves the counts,
// and deletes the counts of rollouts that are over.
class RolloutController {
 public:
  static constexpr Duration kPause = std::chrono::seconds(1);
  static constexpr Duration kSaveEvery = std::chrono::seconds(10);

  // `warn` writes to the log. It is never given a user's text.
  RolloutController(Engine& engine, Metrics& metrics, std::function<void(const std::string&)> warn)
      : engine_(engine), metrics_(metrics), warn_(std::move(warn)) {}

  // Call this every `kPause`, from one thread.
  void step();
  // Saves the counts before the daemon stops. It may be called from any thread.
  void finish();

 private:
  void fall_back_all(const Circuits::Trip& trip);

  Engine& engine_;
  Metrics& metrics_;
  std::function<void(const std::string&)> warn_;
  Time saved_at_;
  RolloutId checked_;  // The cursor of the scan for rollouts that are over.
};

// Empty if the link has no canary, or its context is gone. `is_shared` says whether other contexts
// inherit from the holder.
std::optional<RolloutId> rollout_of(Engine& engine, const ContextId& holder, bool is_shared,
                                    const Link& link);
// Deletes the rollout's counts if none of its holders still has its link. The caller must hold no
// context's lock.
void drop_if_over(Engine& engine, CountStore& count_store, const RolloutId& id);

}  // namespace ctxvc::rollouts
