#include "engine/modules/sources/module.h"

#include "engine/modules/sources/fetched.h"
#include "engine/modules/sources/schedule.h"
#include "engine/prompt/render/notes.h"
#include "engine/prompt/render/text.h"

namespace ctxvc::sources {

SourcesModule::SourcesModule(const ModuleSetup& setup)
    : engine_(setup.engine),
      http_(setup.http),
      endpoints_(setup.settings.value_or_default<Endpoints>()) {}

RefreshPlan SourcesModule::plan(const RefreshRequest& request) {
  return engine_.run([&] { return plan_refresh(engine_, request, endpoints_); });
}

void SourcesModule::ask(const RefreshPlan& plan, http_client::Client::Done done) {
  http_.send(requests_of(plan.fetches), std::move(done));
}

Outcome<Refreshed> SourcesModule::finish(const RefreshRequest& request, const RefreshPlan& plan,
                                         std::span<const http_client::Reply> replies) {
  return engine_.run([&] { return finish_refresh(engine_, request, plan, replies); });
}

std::optional<policy::Section> SourcesModule::policy_section() const {
  return policy::Section{"sources", policy::read_sources};
}

void SourcesModule::add_jobs(std::vector<std::unique_ptr<jobs::Job>>& jobs) {
  jobs.push_back(make_schedule(endpoints_));
}

bool SourcesModule::depends_on_own_inputs(Values& values, const Fact& fact) const {
  return fact.authority == Authority::kApi &&
         values.text(fact.source).starts_with(kFetchedSourcePrefix);
}

void SourcesModule::before_checks(RuledDraft& draft, const policy::Policy& policy) const {
  if (const auto section = policy.sections.find<policy::Sources>()) {
    drop_outdated(draft.draft(), draft.reading(), *section, draft.written_keys());
  }
}

void SourcesModule::after_checks(RuledDraft& draft, const policy::Policy& policy) const {
  if (const auto section = policy.sections.find<policy::Sources>()) {
    end_with_inputs(draft.draft(), draft.reading(), *section);
  }
}

std::string_view SourcesModule::status_of(const Reading& reading, const std::string& key,
                                          const Fact& fact) const {
  if (fact.span == ValueId::kNone) return {};
  const auto found = reading.find(key, Reading::Patches::kInForce);
  return found && is_fallback(reading, key, *found) ? "fallback" : "";
}

void SourcesModule::add_warnings(const Reading& reading, const policy::Policy& policy,
                                 Lines& lines) const {
  const auto section = policy.sections.find<policy::Sources>();
  if (!section) return;
  for (const policy::Source& source : section->all) {
    // Don't warn about a source that can't be asked yet because its inputs are missing.
    if (!has_inputs(reading, source)) continue;
    for (const policy::Source::Fill& fill : source.fills) {
      const auto found = reading.find(fill.key, Reading::Patches::kInForce);
      if (found && found->standing == Standing::kLive) continue;
      lines.push_back(render::element(
          "warning",
          render::attribute("key", fill.key) + render::attribute("status", "unavailable"),
          "Its source has given no current value. Don't guess it."));
    }
  }
}

std::unique_ptr<Module> make_module(const ModuleSetup& setup) {
  return std::make_unique<SourcesModule>(setup);
}

}  // namespace ctxvc::sources
