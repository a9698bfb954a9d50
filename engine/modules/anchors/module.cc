#include "engine/modules/module.h"

#include "engine/modules/anchors/alias_notes.h"
#include "engine/modules/anchors/aliases.h"
#include "engine/modules/anchors/jobs.h"
#include "engine/modules/anchors/rules.h"
#include "engine/modules/anchors/stored.h"

namespace ctxvc::anchors {

namespace {

class AnchorsModule final : public Module {
 public:
  explicit AnchorsModule(const ModuleSetup& setup) : model_(setup.model) {}

  std::optional<policy::Section> policy_section() const override {
    return policy::Section{"anchors", policy::read_anchors};
  }
  void add_jobs(std::vector<std::unique_ptr<jobs::Job>>& jobs) override {
    jobs.push_back(make_finding_job());
    if (model_) jobs.push_back(make_extraction_job(model_));
  }

  void mark_facts(const Reading& reading, const policy::Policy& policy,
                  render::SpecialFacts& special) const override {
    hide_from_prompt(reading, policy, special.hidden);
  }
  void add_hints(const Reading& reading, const policy::Policy& policy,
                 const render::PartRenderer& part_renderer, Lines& lines) const override {
    std::ranges::move(alias_notes(reading, policy, part_renderer), std::back_inserter(lines));
  }
  void extend_lexicon(const Reading& reading, const policy::Policy& policy,
                      entities::Lexicon& lexicon) const override {
    if (const auto rules = policy.sections.find<policy::Anchors>()) {
      lexicon = {rules->patterns, aliases_in(reading, policy)};
    }
  }

 private:
  const std::shared_ptr<jobs::Model> model_;
};

}  // namespace

std::unique_ptr<Module> make_module(const ModuleSetup& setup) {
  return std::make_unique<AnchorsModule>(setup);
}

}  // namespace ctxvc::anchors
