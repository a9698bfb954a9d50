#pragma once

#include "engine/repository/format/keys.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

inline constexpr uint64_t kCheckpointSlack = 4;

// Adds a checkpoint of `version` to the batch if a replay of `replay_cost` steps is more than
// `slack` times the size of its state. That keeps a read linear in the state's size, and the store
// linear in the history's. Returns whether it added one.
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
