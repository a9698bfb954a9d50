
#include <algorithm>

#include "rpc/service/handlers/convert.h"
#include "rpc/service/modules/health/parts.h"

namespace ctxvc::health {
namespace {

using namespace handlers;
using Standing = wire::Health::Standing;

static_assert(static_cast<Standing>(Verdict::kAlert) == Standing::ALERT);

Scope scope_of(wire::ScopeRequest::Reader request) {
  return {view(request.getContext()), view(request.getPrefix())};
}

std::string json_of(std::optional<double> number) {
  return number ? fmt::format("{}", *number) : "null";
}

void put_figures(const Means& means, wire::Health::Figures::Builder out) {
  const auto of = [&](Figure figure) { return json_of(means.at(figure).value()); };
  out.setRequiredShare(text(of(kRequired)));
  out.setKnowledgeAgeSeconds(text(of(kAge)));
  out.setRedShare(text(of(kRed)));
  out.setVerifiedShare(text(of(kVerified)));
  out.setConflictShare(text(of(kConflicts)));
  out.setSettledShare(text(of(kSettled)));
  out.setEntityDensity(text(of(kDensity)));
}

void put_checks(const Means& means, const Settings& settings, wire::Health::Builder out) {
  Verdict worst = Verdict::kUnknown;
  put_each(kFigures, out.initChecks(kFigures.size()),
           [&](Figure figure, wire::Health::Check::Builder check) {
             const Verdict verdict = judge(figure, means, settings);
             worst = std::max(worst, verdict);
             check.setName(text(std::string(kFigureNames.at(figure))));
             check.setStatus(static_cast<Standing>(verdict));
             check.setCount(means.at(figure).count);
             check.setHigherIsBetter(is_higher_better(figure));
             check.setAim(settings.thresholds.at(figure).aim);
             check.setAlertAt(text(json_of(settings.thresholds.at(figure).alert)));
           });
  out.setStatus(static_cast<Standing>(worst));
}

void put_point(const Point& point, wire::Health::Point::Builder out) {
  out.setTime(to_wire(point.time));
  put_figures(point.means, out.initFigures());
}

void put_alert(const Alert& alert, wire::Health::Alert::Builder out) {
  if (!alert.context.empty()) out.setContext(text(alert.context));
  put(view_of({.time = alert.time}, alert.notice), out.initNotice());
  out.getNotice().setMessage(text(explanation_of(alert)));
}

void put_example(const FeedbackDigest::Example& example, wire::Digest::Example::Builder out) {
  out.setContext(text(example.context));
  out.setCommit(text(example.commit.hex()));
  // The protocol's enum has `unset` first.
  out.setKind(static_cast<wire::FeedbackRequest::Kind>(raw(example.kind) + 1));
  if (!example.text.empty()) out.setText(text(example.text));
}

void put_group(const FeedbackDigest::Group& group, wire::Digest::Group::Builder out) {
  using enum FeedbackKind;
  out.setName(text(group.name));
  if (!group.held_by.empty()) out.setHeldBy(text(group.held_by));
  out.setReports(group.reports);
  out.setNamed(group.named);
  out.setWrongFact(group.by_kind.at(raw(kWrongFact)));
  out.setMissedStep(group.by_kind.at(raw(kMissedStep)));
  out.setWrongTone(group.by_kind.at(raw(kWrongTone)));
  out.setSuccesses(group.by_kind.at(raw(kSuccess)));
  put_each(group.examples, out.initExamples(group.examples.size()), put_example);
}

void report_health(Database& database, wire::ScopeRequest::Reader request,
                   Answer<wire::Health> answer) {
  HealthModule& module = database.module<HealthModule>();
  const Health found = module.health(scope_of(request), time_from(request.getSince()));
  auto out = answer.initOk();
  out.setContexts(found.contexts);
  out.setSampled(found.sampled);
  put_figures(found.means, out.initFigures());
  put_checks(found.means, module.metrics().activity.settings(), out);
  put_each(found.trend, out.initTrend(found.trend.size()), put_point);
  put_each(found.alerts, out.initAlerts(found.alerts.size()), put_alert);
}

void digest(Database& database, wire::ScopeRequest::Reader request, Answer<wire::Digest> answer) {
  const FeedbackDigest found = database.module<HealthModule>().digest(
      scope_of(request), time_from(request.getSince()).value_or(Time()));
  auto out = answer.initOk();
  out.setReports(found.reports);
  out.setReplies(found.replies);
  out.setWithoutReceipt(found.without_receipt);
  put_each(found.facts, out.initFacts(found.facts.size()), put_group);
  put_each(found.sources, out.initSources(found.sources.size()), put_group);
  out.setPartial(found.partial);
}

}  // namespace

ServiceModule service_module() {
  const auto add_handlers = [](Handlers& handlers) {
    handlers.add("health", report_health);
    handlers.add("digest", digest);
  };
  return {{"health", "webhook"}, read_settings, add_handlers, add_metrics};
}

}  // namespace ctxvc::health
