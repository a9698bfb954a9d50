#pragma once

#include "engine/context/writing/write.h"
#include "engine/modules/rollouts/counts.h"
#include "engine/modules/rollouts/metrics.h"

namespace ctxvc::rollouts {

struct RolloutRequest {
  enum class Action : uint8_t { kPromote, kWithdraw };

  std::string_view context;
  std::string_view from;  // May be empty if only one link has a canary.
  std::optional<Action> action;
  WriteOptions options;
};

// A rollout as it was before the action. For a repeated request id, only `committed` is set.
struct Rollout {
  Link link;
  Counts counts;
  std::optional<Committed> committed;
};

Outcome<Rollout> rollout(Engine& engine, CountStore& count_store, const RolloutRequest& request);

}  // namespace ctxvc::rollouts
