#include "engine/modules/health/health.h"

#include <algorithm>

#include "engine/modules/health/survey.h"

namespace ctxvc::health {
namespace {

constexpr size_t kAlertsMax = 20;

// Reads the context's latest alerts from its journal, which survives a restart.
std::vector<Alert> alerts_in(Context& context, Time since) {
  constexpr uint64_t kSerials = 100'000;
  std::deque<Alert> found;
  const Serial last = context.last_serial();
  read_journal(context, Serial{raw(last) - std::min(raw(last), kSerials)}, last,
               [&](const JournalEntry& entry) {
                 for (const Notice& notice : notices_of(context, entry)) {
                   if (!notice.is_alert() || entry.time < since) continue;
                   found.push_front({"", entry.time, notice, context.name()});
                   if (found.size() > kAlertsMax) found.pop_back();
                 }
                 return true;
               });
  return {found.begin(), found.end()};
}

std::vector<Point> trend_of(Activity& activity, Scope scope, Time since, Time now,
                            const Means& present) {
  std::vector<Point> trend = activity.history(scope, std::max(since, now - Activity::kKept)).points;
  const Time start = std::chrono::floor<Activity::Interval>(now);
  if (trend.empty() || trend.back().time < start) trend.push_back({start});
  for (const Figure figure : kFigures) {
    if (!is_rate(figure)) trend.back().means.at(figure) = present.at(figure);
  }
  return trend;
}

}  // namespace

bool add_rates(Activity& activity, Time now, Scope scope, std::optional<Time> since, Means& means) {
  const Time from = since.value_or(now - activity.settings().window);
  activity.note_state(scope, means, now);
  const Activity::History history = activity.history(scope, from);
  for (const Point& point : history.points) {
    for (const Figure figure : kFigures) {
      if (is_rate(figure)) means.at(figure) += point.means.at(figure);
    }
  }
  return history.lost_until <= from;
}

Health health_of(Engine& engine, Metrics& metrics, Scope scope, std::optional<Time> since) {
  const Chosen chosen = choose(engine, scope, kHealthContextsMax);
  Survey survey(engine);
  const Time from = since.value_or(Time());
  Health health;
  if (scope.context.empty()) {
    for (const ContextId& id : chosen.some) {
      if (survey.is_spent()) break;
      health.contexts +=
          raw(survey.visit(id, [&](Context& it) { add_to(health.means, survey.measure(it)); }));
    }
    health.alerts = metrics.alerts.latest(scope.prefix, from, kAlertsMax);
  } else {
    health.contexts = 1;
    health.means = survey.measure_active(chosen.some.front(), scope.context).value_or(health.means);
    survey.visit(chosen.some.front(), [&](Context& it) { health.alerts = alerts_in(it, from); });
  }
  metrics.activity.measure_prompts();
  const bool has_all_counts =
      add_rates(metrics.activity, engine.repository.clock().now(), scope, since, health.means);
  health.sampled = health.contexts < chosen.total || !has_all_counts;
  health.trend = trend_of(metrics.activity, scope, from, survey.now(), health.means);
  return health;
}

}  // namespace ctxvc::health
