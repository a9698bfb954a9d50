#include "engine/modules/health/threshold_monitor.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/modules/health/health.h"
#include "engine/modules/health/survey.h"
#include "engine/repository/scheduling/backlog.h"

namespace ctxvc::health {
namespace {

constexpr size_t kContextsPerLookMax = 1024;
constexpr size_t kContextsAtOnce = 64;
constexpr size_t kEpisodesMax = 16384;
constexpr Duration kLockWaitMax = std::chrono::seconds(1);

}  // namespace

void ThresholdMonitor::raise(const ContextId& id, Alert alert) {
  alert.time = engine_.repository.clock().now();
  try {
    std::optional<Transaction> transaction =
        alert.context.empty() ? std::nullopt
                              : engine_.repository.try_lock(alert.context, kLockWaitMax);
    if (transaction && (!*transaction || (*transaction)->id() != id)) return;
    if (transaction) {
      write_notice(**transaction, transaction->now(), alert.notice);
      transaction->save();
    }
  } catch (const Error&) {
    // Carry on: the log and the webhook matter most when the store can't be written.
  }
  metrics_.alerts.raise(alert);
  // An alert about a prefix changes no context, so nothing else would wake its watchers.
  if (!alert.prefix.empty()) engine_.repository.wake(alert.prefix);
}

void ThresholdMonitor::judge_all(const ContextId& id, const Alert& about, const Means& means) {
  const Settings& settings = metrics_.activity.settings();
  const Time now = engine_.repository.clock().now();
  for (const Figure figure : kFigures) {
    const Watched watched = {id, about.prefix, figure};
    if (judge(figure, means, settings) != Verdict::kAlert) {
      if (const auto found = episodes_.find(watched); found != episodes_.end())
        found->second.is_past = false;
      continue;
    }
    // A figure that hovers around its threshold raises only one alert.
    const Episode before = std::exchange(episodes_[watched], {now, true});
    const Duration gap = abs(now - before.last_past);
    // An idle context is not measured, but its rates recover as the window empties. So after a long
    // gap, the earlier episode counts as over.
    const bool has_lapsed =
        is_rate(figure) && !about.context.empty() && gap > settings.window + settings.every;
    if ((before.is_past && !has_lapsed) || gap < Alerts::kQuiet) continue;
    Alert alert = about;
    alert.notice = {.kind = Notice::Kind::kUnhealthy,
                    .detector = std::string(kFigureNames.at(figure))};
    alert.breach = {*means.at(figure).value(), *settings.thresholds.at(figure).alert,
                    means.at(figure).count};
    raise(id, std::move(alert));
  }
}

void ThresholdMonitor::look_at_erasures() {
  Backlog backlog = backlog_of(engine_.repository);
  for (const ErasureId& id : backlog.overdue_cases) {
    if (std::ranges::count(overdue_cases_, id) == 0)
      raise({}, {.notice = {Notice::Kind::kErasureOverdue}, .certificate = id.hex()});
  }
  overdue_cases_ = std::move(backlog.overdue_cases);
  const auto before = std::exchange(overdue_, std::move(backlog.overdue));
  Survey survey(engine_);
  for (const auto& each : overdue_) {
    if (std::ranges::count(before, each) > 0) continue;
    survey.visit(each.first, [&](Context& it) {
      raise(it.id(),
            {.notice = {Notice::Kind::kErasureOverdue, each.second}, .context = it.name()});
    });
  }
}

void ThresholdMonitor::look_at_contexts(const std::stop_token& stop) {
  Survey survey(engine_);
  for (size_t seen = 0; seen < kContextsPerLookMax && !survey.is_spent(); seen += kContextsAtOnce) {
    const auto active = metrics_.activity.take_active(kContextsAtOnce);
    for (const auto& [id, name] : active) {
      if (stop.stop_requested()) return;
      try {
        std::optional<Means> means = survey.measure_active(id, name);
        if (!means) continue;
        add_rates(metrics_.activity, survey.now(), {.context = name}, {}, *means);
        judge_all(id, {.context = name}, *means);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kDamaged) throw;  // Its callers get that error.
      }
    }
    if (active.size() < kContextsAtOnce) return;
  }
}

void ThresholdMonitor::step(const std::stop_token& stop) {
  Activity& activity = metrics_.activity;
  activity.measure_prompts();
  const Time now = engine_.repository.clock().now();
  if (abs(now - looked_at_) < activity.settings().every) return;
  // Skip erasures on the first run, when the scheduler has yet to catch up on what fell due while
  // the daemon was down.
  if (std::exchange(looked_at_, now) != Time()) look_at_erasures();
  std::vector<std::string> prefixes = activity.settings().prefixes;
  prefixes.emplace(prefixes.begin());
  for (const std::string& prefix : prefixes) {
    if (stop.stop_requested()) return;
    const Means means = health_of(engine_, metrics_, {.prefix = prefix}).means;
    activity.publish(prefix, means);
    judge_all({}, {.prefix = prefix}, means);
  }
  look_at_contexts(stop);

  if (episodes_.size() <= kEpisodesMax) return;
  std::vector<Time> times;
  for (const auto& [watched, episode] : episodes_) times.push_back(episode.last_past);
  std::ranges::sort(times);
  const Time median = times[times.size() / 2];
  std::erase_if(episodes_, [&](const auto& it) { return it.second.last_past < median; });
}

}  // namespace ctxvc::health
