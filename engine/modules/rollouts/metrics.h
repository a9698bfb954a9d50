#pragma once

#include "engine/modules/rollouts/circuits.h"
#include "engine/modules/rollouts/counts.h"

namespace ctxvc::rollouts {

// What has lately happened to callers' writes and reads, as far as rollouts go. Thread-safe.
struct Metrics {
  Ledger ledger;
  Circuits circuits;
};

}  // namespace ctxvc::rollouts
