#pragma once

#include "engine/modules/health/activity.h"
#include "engine/modules/health/alerts.h"

namespace ctxvc::health {

// What has lately happened to callers' writes and reads, in memory. Thread-safe.
struct Metrics {
  Activity activity;
  Alerts alerts;
};

}  // namespace ctxvc::health
