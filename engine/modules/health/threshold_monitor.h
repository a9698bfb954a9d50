#pragma once

#include <functional>
#include <stop_token>

#include "engine/context/engine.h"
#include "engine/modules/health/alerts.h"
#include "engine/modules/health/metrics.h"

namespace ctxvc::health {

// Looks at the store, the watched prefixes and the contexts in use, keeps the figures that a scrape
// reads, and raises an alert where a figure has gone past its threshold or an erasure is overdue.
// For one thread.
class ThresholdMonitor {
 public:
  static constexpr Duration kPause = std::chrono::seconds(1);

  ThresholdMonitor(Engine& engine, Metrics& metrics) : engine_(engine), metrics_(metrics) {}

  // After each pause. It looks once the configured time has passed.
  void step(const std::stop_token& stop = {});

 private:
  // A figure of a context, or with zeros, of a prefix.
  using Watched = std::tuple<ContextId, std::string, Figure>;

  void look_at_erasures();
  void look_at_contexts(const std::stop_token& stop);
  void judge_all(const ContextId& id, const Alert& about, const Means& means);
  void raise(const ContextId& id, Alert alert);

  struct Episode {
    Time last_past;
    bool is_past = false;  // At the last look.
  };

  Engine& engine_;
  Metrics& metrics_;
  Time looked_at_;
  std::map<Watched, Episode> episodes_;
  std::vector<std::pair<ContextId, Serial>> overdue_;
};

}  // namespace ctxvc::health
