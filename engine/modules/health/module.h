#pragma once

#include "engine/modules/health/alert_sender.h"
#include "engine/modules/health/digest.h"
#include "engine/modules/health/health.h"
#include "engine/modules/health/threshold_monitor.h"
#include "engine/modules/module.h"

namespace ctxvc::health {

// Measures the quality of contexts, raises alerts, and sums up feedback. Its settings are
// `Settings` and `WebhookSettings`.
class HealthModule final : public Module {
 public:
  explicit HealthModule(const ModuleSetup& setup);

  // These run `health_of` and `digest_of` as operations, with optimistic retry.
  Health health(Scope scope, std::optional<Time> since = {});
  FeedbackDigest digest(Scope scope, Time since = {});
  Metrics& metrics() { return metrics_; }

  void add_tasks(std::vector<Task>& tasks) override;
  void observe_write(const Reading& before, WriteEnd end,
                     std::span<const Decision> decisions) override;
  void observe_validation(const Reading& reading, const policy::Policy&,
                          const policy::Report& report) override;
  void observe_render(const Reading& reading, const policy::Policy& policy, const render::Options&,
                      const render::Prompt* served) override;
  std::vector<NoticeView> alerts_about(std::string_view prefix, Time after) override;

 private:
  void count(const Reading& reading, Figure rate, bool holds);

  Engine& engine_;
  const render::Renderer& renderer_;
  Metrics metrics_;
  ThresholdMonitor monitor_;
  AlertSender sender_;
};

}  // namespace ctxvc::health
