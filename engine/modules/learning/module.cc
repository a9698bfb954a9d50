#include "engine/modules/module.h"

#include "engine/modules/learning/learning.h"
#include "engine/modules/learning/rules.h"

namespace ctxvc::learning {

namespace {

class LearningModule final : public Module {
 public:
  std::optional<policy::Section> policy_section() const override {
    return policy::Section{"learn", policy::read_learning};
  }
  void add_jobs(std::vector<std::unique_ptr<jobs::Job>>& jobs) override {
    jobs.push_back(std::make_unique<LearningJob>());
  }
};

}  // namespace

std::unique_ptr<Module> make_module(const ModuleSetup&) {
  return std::make_unique<LearningModule>();
}

}  // namespace ctxvc::learning
