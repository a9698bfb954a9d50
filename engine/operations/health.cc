#include "engine/operations/health.h"

#include <algorithm>

#include "engine/health/survey.h"
#include "engine/health/tallies.h"

namespace ctxvc {
namespace {

using health::Activity;
using health::Alert;

constexpr size_t kAlertsMax = 20;

// From its journal, which outlasts a restart.
std::vector<Alert> alerts_in(Context& context, Time since) {
  constexpr uint64_t kSerials = 100'000;
  std::deque<Alert> found;
  const Serial last = context.header().last_serial;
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

std::vector<health::Point> trend_of(Activity& activity, health::Scope scope, Time since, Time now,
                                    const health::Means& present) {
  std::vector<health::Point> trend =
      activity.history(scope, std::max(since, now - Activity::kKept)).points;
  const Time start = std::chrono::floor<Activity::Step>(now);
  if (trend.empty() || trend.back().time < start) trend.push_back({start});
  for (const health::Figure figure : health::kFigures) {
    if (!is_rate(figure)) trend.back().means.at(figure) = present.at(figure);
  }
  return trend;
}

}  // namespace

bool health::add_rates(Engine& engine, Scope scope, std::optional<Time> since, Means& means) {
  Activity& activity = engine.tallies().activity;
  const Time now = engine.clock().now();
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

Health health_of(Engine& engine, health::Scope scope, std::optional<Time> since) {
  Tallies& tallies = engine.tallies();
  const health::Chosen chosen = choose(engine, scope, kHealthContextsMax);
  health::Survey survey(engine);
  const Time from = since.value_or(Time());
  Health health;
  if (scope.context.empty()) {
    for (const ContextId& id : chosen.some) {
      if (survey.is_spent()) break;
      health.contexts +=
          raw(survey.visit(id, [&](Context& it) { add_to(health.means, survey.measure(it)); }));
    }
    health.alerts = tallies.alerts.latest(scope.prefix, from, kAlertsMax);
  } else {
    health.contexts = 1;
    health.means = survey.measure_active(chosen.some.front(), scope.context).value_or(health.means);
    survey.visit(chosen.some.front(), [&](Context& it) { health.alerts = alerts_in(it, from); });
  }
  tallies.activity.weigh_prompts();
  const bool has_all_counts = add_rates(engine, scope, since, health.means);
  health.sampled = health.contexts < chosen.total || !has_all_counts;
  health.trend = trend_of(tallies.activity, scope, from, survey.now(), health.means);
  return health;
}

}  // namespace ctxvc
