#pragma once

#include "engine/modules/rollouts/circuits.h"
#include "engine/modules/rollouts/counts.h"

namespace ctxvc::rollouts {

// What has lately happened to callers' writes and reads, as far as rollouts go. Thread-safe.
struct Metrics {
  CountStore count_store;
  Circuits circuits;
};

}  // namespace ctxvc::rollouts
