#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/context/engine.h"
#include "engine/context/reading/lineage.h"
#include "engine/modules/rollouts/metrics.h"

namespace ctxvc::rollouts {

// Does what the metrics call for, off the path of any turn: trips the breaker, writes the counts
// out, and drops those of rollouts that are over.
class RolloutController {
 public:
  static constexpr Duration kPause = std::chrono::seconds(1);
  static constexpr Duration kSaveEvery = std::chrono::seconds(10);

  // `warn` gets text that holds nothing of a user's.
  RolloutController(Engine& engine, Metrics& metrics, std::function<void(const std::string&)> warn)
      : engine_(engine), metrics_(metrics), warn_(std::move(warn)) {}

  // For one thread, after each pause.
  void step();
  // Saves the counts before the daemon stops. For any thread.
  void finish();

 private:
  void fall_back_all(const Circuits::Trip& trip);

  Engine& engine_;
  Metrics& metrics_;
  std::function<void(const std::string&)> warn_;
  Time saved_at_;
  RolloutId checked_;  // The last whose holders were looked at.
};

// Empty if the link has no canary, or its context is gone. `is_shared` says whether other contexts
// inherit from the holder.
std::optional<RolloutId> rollout_of(Engine& engine, const ContextId& holder, bool is_shared,
                                    const Link& link);
// Drops its counts if none of its holders has it any more. Hold no context's lock.
void drop_if_over(Engine& engine, CountStore& count_store, const RolloutId& id);

}  // namespace ctxvc::rollouts
