
#include <fmt/core.h>

#include "base/json.h"
#include "engine/database/database.h"
#include "rpc/service/modules/health/parts.h"

namespace ctxvc::health {

// docs/health.md lists these.
void add_metrics(Database& database, Exposition& page) {
  Metrics& metrics = database.module<HealthModule>().metrics();
  const Settings& settings = metrics.activity.settings();
  const auto published = metrics.activity.published();
  const auto label = [](Figure it) { return fmt::format(R"(figure="{}")", kFigureNames.at(it)); };
  const auto add_each = [&](auto value_of) {
    for (const auto& [prefix, means] : published) {
      for (const Figure figure : kFigures) {
        // A configured prefix has no control characters, so JSON's escaping matches Prometheus's.
        if (const std::optional<double> value = value_of(figure, means))
          page.sample(*value, label(figure) + ",prefix=" + json::quote(prefix));
      }
    }
  };
  page.gauge("ctxvc_health", "A figure of health, if there is anything to count.");
  add_each([](Figure figure, const Means& means) { return means.at(figure).value(); });
  page.gauge("ctxvc_health_observations", "How many things the figure is of.");
  add_each([](Figure figure, const Means& means) { return means.at(figure).count; });
  page.gauge("ctxvc_health_status", "0 unknown, 1 good, 2 off its aim, 3 past its threshold.");
  add_each([&](Figure figure, const Means& means) { return raw(judge(figure, means, settings)); });
  page.gauge("ctxvc_health_aim", "What the figure should be.");
  for (const Figure figure : kFigures)
    page.sample(settings.thresholds.at(figure).aim, label(figure));

  Alerts::Totals totals = metrics.alerts.totals();
  page.counter("ctxvc_alerts_total", "Alerts that have begun.");
  // Export zeros too, or Prometheus's `increase` would miss the first alert of each kind.
  for (auto kind = Notice::Kind::kAskedForForgotten; kind <= Notice::Kind::kErasureOverdue;
       kind = static_cast<Notice::Kind>(raw(kind) + 1)) {
    page.sample(totals.begun[kind], fmt::format(R"(kind="{}")", name_of(kind)));
  }
  page.counter("ctxvc_alerts_undelivered_total", "Alerts that were given up on.")
      .sample(totals.undelivered);
}

}  // namespace ctxvc::health
