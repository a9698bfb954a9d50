#pragma once

#include "engine/repository/format/keys.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

inline constexpr uint64_t kCheckpointSlack = 4;

// Adds a checkpoint of `version` to the batch if a replay of `replay_cost` steps is over `slack`
// times its state's size, which keeps both reads and growth linear. Returns whether it did.
inline bool checkpoint_if_due(Context& context, const Version& version, uint64_t replay_cost,
                              uint64_t slack = kCheckpointSlack) {
  constexpr uint64_t kSmallState = 64;
  if (replay_cost <= slack * (version.state.size() + kSmallState)) return false;
  const Serial serial = version.commit->serial;
  context.batch().put(keys::of(context.id(), keys::Row::kCheckpoint, serial),
                      version.state.encode(serial));
  return true;
}

}  // namespace ctxvc
