#pragma once

#include "engine/context/engine.h"
#include "engine/modules/health/alerts.h"
#include "engine/modules/health/metrics.h"

namespace ctxvc::health {

inline constexpr size_t kHealthContextsMax = 500;

struct Health {
  uint64_t contexts = 0;  // How many contexts were read.
  bool sampled = false;   // The figures leave some contexts out.
  Means means;
  std::vector<Point> trend;   // Oldest first. The last is the present step.
  std::vector<Alert> alerts;  // Newest first.
};

// If `since` is given, it replaces the configured window for the rates, and the trend and alerts
// start there. Throws as `choose` does.
Health health_of(Engine& engine, Metrics& metrics, Scope scope, std::optional<Time> since = {});

// Records the figures of state in `means` for the trend, and then adds to `means` the scope's rates
// from `since` on, or for the configured window. Returns false if some counts have been evicted.
bool add_rates(Activity& activity, Time now, Scope scope, std::optional<Time> since, Means& means);

}  // namespace ctxvc::health
