#pragma once

#include "engine/health/circuits.h"
#include "engine/health/counts.h"

namespace ctxvc {

// What has lately happened to callers' writes and reads. observe.h feeds it. Thread-safe.
class Tallies {
 public:
  health::Ledger ledger;
  health::Circuits circuits;
};

}  // namespace ctxvc
