#pragma once

#include "engine/engine.h"
#include "engine/health/alerts.h"

namespace ctxvc {

inline constexpr size_t kHealthContextsMax = 500;

struct Health {
  uint64_t contexts = 0;  // That were read.
  bool sampled = false;   // The figures leave some contexts out.
  health::Means means;
  std::vector<health::Point> trend;   // Oldest first. The last is the present step.
  std::vector<health::Alert> alerts;  // Newest first.
};

// `since` takes the place of the configured window for the rates, and cuts the trend and alerts.
// Throws as `health::choose` does.
Health health_of(Engine& engine, health::Scope scope, std::optional<Time> since = {});

namespace health {
// Joins figures of state with the scope's rates since then, and notes them for the trend. Returns
// whether the rates have all that was counted.
bool add_rates(Engine& engine, Scope scope, std::optional<Time> since, Means& means);
}  // namespace health

}  // namespace ctxvc
