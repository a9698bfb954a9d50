#pragma once

#include "engine/modules/health/activity.h"
#include "engine/modules/health/alerts.h"

namespace ctxvc::health {

// The health module's in-memory record of recent activity and alerts. Thread-safe.
struct Metrics {
  Activity activity;
  Alerts alerts;
};

}  // namespace ctxvc::health
