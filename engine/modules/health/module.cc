#include "engine/modules/health/module.h"

#include <algorithm>

namespace ctxvc::health {

namespace {

std::optional<WebhookSettings> webhook_in(const TypeMap& settings) {
  const auto found = settings.find<WebhookSettings>();
  return found ? std::optional(*found) : std::nullopt;
}

}  // namespace

HealthModule::HealthModule(const ModuleSetup& setup)
    : engine_(setup.engine),
      renderer_(setup.renderer),
      monitor_(engine_, metrics_),
      sender_(engine_.repository.clock(), metrics_.alerts, setup.http, webhook_in(setup.settings),
              setup.warn) {
  metrics_.activity.configure(setup.settings.value_or_default<Settings>());
  engine_.repository.subscribe([this](const ChangeNotice& change) {
    if (change.kind == ChangeNotice::Kind::kDropped) metrics_.activity.drop(change.name);
    if (change.has_new_epoch || !change.alerts.empty())
      metrics_.alerts.notice(change, engine_.repository.clock().now());
  });
}

Health HealthModule::health(Scope scope, std::optional<Time> since) {
  return engine_.run([&] { return health_of(engine_, metrics_, scope, since); });
}

FeedbackDigest HealthModule::digest(Scope scope, Time since) {
  return engine_.run([&] { return digest_of(engine_, scope, since); });
}

void HealthModule::add_tasks(std::vector<Task>& tasks) {
  tasks.push_back(
      {"watching health", ThresholdMonitor::kPause, [this](auto& stop) { monitor_.step(stop); }});
  tasks.push_back({"sending alerts", AlertSender::kPause, [this](auto&) { sender_.step(); }});
}

void HealthModule::count(const Reading& reading, Figure rate, bool holds) {
  const Context& context = reading.context();
  metrics_.activity.count(context.id(), context.name(), rate, holds ? 1 : 0, reading.moment().time);
}

void HealthModule::observe_write(const Reading& before, WriteEnd end,
                                 std::span<const Decision> decisions) {
  const bool is_disputed = std::ranges::any_of(
      decisions, [](const Decision& it) { return it.ground != Decision::Ground::kResolved; });
  // Don't count a write that stored nothing, such as one with a stale `expect`.
  if (end == WriteEnd::kAccepted ||
      (end == WriteEnd::kConflict && is_disputed && !before.context().has_unsaved_changes())) {
    count(before, kConflicts, is_disputed);
  }
}

void HealthModule::observe_validation(const Reading& reading, const policy::Policy&,
                                      const policy::Report& report) {
  count(reading, kRed, !report.errors.empty());
}

void HealthModule::observe_render(const Reading& reading, const policy::Policy& policy,
                                  const render::Options&, const render::Prompt* served) {
  if (served == nullptr) return;
  const Context& context = reading.context();
  metrics_.activity.sample_prompt(
      context.id(), context.name(), *served, [&] { return renderer_.lexicon(reading, policy); },
      reading.moment().time);
}

std::vector<NoticeView> HealthModule::alerts_about(std::string_view prefix, Time after) {
  std::vector<NoticeView> views;
  for (const Alert& alert : metrics_.alerts.about_prefix(prefix, after)) {
    views.push_back({alert.notice, alert.time, explanation_of(alert)});
  }
  return views;
}

std::unique_ptr<Module> make_module(const ModuleSetup& setup) {
  return std::make_unique<HealthModule>(setup);
}

}  // namespace ctxvc::health
