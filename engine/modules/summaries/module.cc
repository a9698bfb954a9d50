#include "engine/modules/module.h"

#include "engine/modules/summaries/compaction.h"
#include "engine/modules/summaries/coverage.h"
#include "engine/modules/summaries/rules.h"

namespace ctxvc::summaries {

namespace {

class SummariesModule final : public Module {
 public:
  explicit SummariesModule(const ModuleSetup& setup)
      : renderer_(setup.renderer), model_(setup.model) {}

  std::optional<policy::Section> policy_section() const override {
    return policy::Section{"compaction", policy::read_compaction};
  }
  void add_jobs(std::vector<std::unique_ptr<jobs::Job>>& jobs) override {
    jobs.push_back(std::make_unique<CompactionJob>(renderer_, model_));
  }

  void mark_facts(const Reading& reading, const policy::Policy&,
                  render::SpecialFacts& special) const override {
    const std::string key(kRunningSummaryKey);
    const auto found = reading.find(key, Reading::Patches::kInForce);
    if (!found || !is_running_summary(key, *found->fact)) return;
    // Hide a summary that is out of date, or that is inherited and so describes another thread.
    const auto covered = found->from != nullptr ? std::nullopt : coverage_of(reading, *found->fact);
    if (!covered) return void(special.hidden.insert(found->fact.get()));
    special.running_summary = found->fact.get();
    special.summarised_end = covered->end_in(reading.state().messages());
  }

 private:
  const render::Renderer& renderer_;
  const std::shared_ptr<jobs::Model> model_;
};

}  // namespace

std::unique_ptr<Module> make_module(const ModuleSetup& setup) {
  return std::make_unique<SummariesModule>(setup);
}

}  // namespace ctxvc::summaries
