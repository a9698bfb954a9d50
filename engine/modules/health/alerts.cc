#include "engine/modules/health/alerts.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/context/reading/journal_views.h"
#include "engine/repository/catalog/names.h"

namespace ctxvc::health {
namespace {

constexpr size_t kLatestMax = 1024;
constexpr size_t kSeenMax = 16384;

// These kinds are lasting conditions, not events. `ThresholdMonitor` detects when each begins.
bool is_raised_by_monitor(Notice::Kind kind) {
  return kind == Notice::Kind::kUnhealthy || kind == Notice::Kind::kErasureOverdue;
}

}  // namespace

void Alerts::notice(const ChangeNotice& change, Time now) {
  for (const Notice& notice : change.alerts) {
    if (!is_raised_by_monitor(notice.kind))
      raise({.time = now, .notice = notice, .context = std::string(change.name)});
  }
  if (change.has_new_epoch) forget_keys(change.name);
  if (change.kind == ChangeNotice::Kind::kDropped) drop(change.name);
}

void Alerts::raise(Alert alert) {
  const Notice& notice = alert.notice;
  const MutexLock lock(mutex_);
  // Suppress repeats, but not of the breaker: each trip is a new event.
  if (!is_raised_by_monitor(notice.kind) && notice.kind != Notice::Kind::kBreaker) {
    if (last_seen_.size() >= kSeenMax) last_seen_.erase(last_seen_.begin());
    const size_t same = std::hash<std::string>()(fmt::format(
        "{} {} {} {}", raw(notice.kind), raw(notice.erasure), notice.detector, alert.context));
    if (abs(alert.time - std::exchange(last_seen_[same], alert.time)) < kQuiet) return;
  }
  alert.id = sha256({Encoder().time(alert.time).number(++ids_).take()}).hex().substr(0, 32);
  ++totals_.begun[notice.kind];
  if (untold_.size() < kUntoldMax) {
    untold_.push_back(alert);
  } else {
    ++totals_.undelivered;
  }
  if (latest_.size() >= kLatestMax) latest_.pop_back();
  latest_.push_front(std::move(alert));
}

std::vector<Alert> Alerts::take_untold() {
  const MutexLock lock(mutex_);
  return std::exchange(untold_, {});
}

std::vector<Alert> Alerts::latest(std::string_view prefix, Time since, size_t count_max) {
  const MutexLock lock(mutex_);
  std::vector<Alert> found;
  for (const Alert& alert : latest_) {
    if (found.size() < count_max && alert.time >= since &&
        covers(prefix, alert.context.empty() ? alert.prefix : alert.context)) {
      found.push_back(alert);
    }
  }
  return found;
}

std::vector<Alert> Alerts::about_prefix(std::string_view prefix, Time after) {
  const MutexLock lock(mutex_);
  std::vector<Alert> found;
  std::copy_if(latest_.rbegin(), latest_.rend(), std::back_inserter(found),
               [&](const Alert& alert) { return alert.time > after && alert.prefix == prefix; });
  return found;
}

void Alerts::count_undelivered(uint64_t count) {
  const MutexLock lock(mutex_);
  totals_.undelivered += count;
}

Alerts::Totals Alerts::totals() {
  const MutexLock lock(mutex_);
  return totals_;
}

void Alerts::drop(std::string_view context) {
  const MutexLock lock(mutex_);
  std::erase_if(latest_, [&](const Alert& alert) { return alert.context == context; });
}

void Alerts::forget_keys(std::string_view context) {
  const MutexLock lock(mutex_);
  const auto forget = [&](Alert& alert) {
    if (alert.context == context && alert.notice.relied_on != 0) alert.notice.key.clear();
  };
  std::ranges::for_each(latest_, forget);
  std::ranges::for_each(untold_, forget);
}

std::string explanation_of(const Alert& alert) {
  if (!alert.certificate.empty())
    return fmt::format("the request with the certificate {} is overdue", alert.certificate);
  if (!alert.breach) return std::string(view_of({}, alert.notice).explanation);
  const std::string place = !alert.context.empty() ? "a context"
                            : alert.prefix.empty() ? "the store"
                                                   : "the prefix " + alert.prefix;
  const auto [value, threshold, count] = *alert.breach;
  return fmt::format("{} is {:.6g} in {}, {} {:.6g}, on a count of {}", alert.notice.detector,
                     value, place, value < threshold ? "under" : "above", threshold, count);
}

}  // namespace ctxvc::health
