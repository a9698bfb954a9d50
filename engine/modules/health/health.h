#pragma once

#include "engine/context/engine.h"
#include "engine/modules/health/alerts.h"
#include "engine/modules/health/metrics.h"

namespace ctxvc::health {

inline constexpr size_t kHealthContextsMax = 500;

struct Health {
  uint64_t contexts = 0;  // That were read.
  bool sampled = false;   // The figures leave some contexts out.
  Means means;
  std::vector<Point> trend;   // Oldest first. The last is the present step.
  std::vector<Alert> alerts;  // Newest first.
};

// `since` takes the place of the configured window for the rates, and cuts the trend and alerts.
// Throws as `choose` does.
Health health_of(Engine& engine, Metrics& metrics, Scope scope, std::optional<Time> since = {});

// Joins figures of state with the scope's rates since then, and notes them for the trend. Returns
// whether the rates have all that was counted.
bool add_rates(Activity& activity, Time now, Scope scope, std::optional<Time> since, Means& means);

}  // namespace ctxvc::health
