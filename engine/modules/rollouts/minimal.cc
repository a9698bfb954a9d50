#include "engine/modules/rollouts/minimal.h"

#include "base/error.h"
#include "engine/context/writing/report.h"
#include "engine/modules/rollouts/rules.h"
#include "engine/prompt/render/render.h"
#include "engine/prompt/render/text.h"

namespace ctxvc::rollouts {
namespace {

VersionPtr without_facts(const Version& version) {
  auto bare = std::make_shared<Version>(version);
  for (const auto& [key, fact] : version.state.facts()) bare->state.apply(FactChange{key, nullptr});
  return bare;
}

}  // namespace

render::Prompt render_minimal(Engine& engine, const render::Renderer& renderer,
                              const Reading& reading, const policy::Policy& policy,
                              const render::Options& options) {
  const auto breaker = policy.sections.find<policy::Breaker>();
  if (!breaker || breaker->minimal.empty()) refuse("the policy has no minimal template");
  // The ancestors stay, so that the receipt leads to the same policy.
  auto lineage = reading.lineage() ? std::make_shared<Lineage>(*reading.lineage()) : nullptr;
  if (lineage) {
    for (Ancestor& each : lineage->ancestors) each.version = without_facts(*each.version);
  }
  const Reading bare(engine, reading.context(), without_facts(reading.version()),
                     reading.moment().time, lineage);
  policy::Report report = report_on(reading, policy);
  const std::string element =
      fmt::format("<fallback>{}</fallback>\n", render::escaped(trim_end(breaker->minimal)));
  // An open hold still binds the model.
  std::erase_if(report.warnings, [](const policy::Finding& it) { return it.rule != "hold"; });
  render::Prompt prompt =
      renderer.render(bare, policy, std::move(report.warnings), Serial::kNone, options, element);
  reading.for_each_found(Reading::Patches::kListed, [&](const auto&, const Reading::Found& found) {
    if (found.standing == Standing::kLive) ++prompt.omitted.facts;
  });
  prompt.warnings.insert(prompt.warnings.begin(), report.errors.begin(), report.errors.end());
  prompt.warnings.insert(prompt.warnings.begin(),
                         {"breaker", "breaker", "",
                          "The state is red and the breaker is open, so this is the policy's "
                          "minimal template, with no facts."});
  return prompt;
}

}  // namespace ctxvc::rollouts
