#pragma once

#include <functional>
#include <stop_token>

#include "engine/context/engine.h"
#include "engine/modules/health/alerts.h"
#include "engine/modules/health/metrics.h"

namespace ctxvc::health {

// Periodically measures the store, the watched prefixes and the active contexts. It publishes the
// figures for the metrics endpoint, and raises an alert when a figure passes its threshold or an
// erasure is overdue. Use it from one thread.
class ThresholdMonitor {
 public:
  static constexpr Duration kPause = std::chrono::seconds(1);

  ThresholdMonitor(Engine& engine, Metrics& metrics) : engine_(engine), metrics_(metrics) {}

  // Call this every `kPause`. It measures only once the configured interval has passed.
  void step(const std::stop_token& stop = {});

 private:
  // Identifies one figure of a context, or of a prefix if the `ContextId` is all zeros.
  using Watched = std::tuple<ContextId, std::string, Figure>;

  void look_at_erasures();
  void look_at_contexts(const std::stop_token& stop);
  void judge_all(const ContextId& id, const Alert& about, const Means& means);
  void raise(const ContextId& id, Alert alert);

  struct Episode {
    Time last_past;
    bool is_past = false;  // Whether the figure was past its threshold when last measured.
  };

  Engine& engine_;
  Metrics& metrics_;
  Time looked_at_;
  std::map<Watched, Episode> episodes_;
  std::vector<std::pair<ContextId, Serial>> overdue_;
  std::vector<ErasureId> overdue_cases_;
};

}  // namespace ctxvc::health
