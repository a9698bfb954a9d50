#pragma once

#include "engine/health/activity.h"
#include "engine/health/alerts.h"
#include "engine/health/circuits.h"
#include "engine/health/counts.h"

namespace ctxvc {

// What has lately happened to callers' writes and reads. observe.h feeds it. Thread-safe.
class Tallies {
 public:
  health::Ledger ledger;
  health::Circuits circuits;
  health::Activity activity;
  health::Alerts alerts;
};

}  // namespace ctxvc
