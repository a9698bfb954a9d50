#pragma once

#include <map>

#include "engine/modules/job.h"

namespace ctxvc::learning {

// Sets a fact once the policy's rule for it has been met often enough. It counts in the history of
// `main`, back to the last change of the fact, so counting writes nothing. What it holds in memory
// only saves reading that history again.
class LearningJob final : public jobs::Job {
 public:
  LearningJob();
  ~LearningJob() override;

  std::string_view name() const override { return "learning"; }
  jobs::Plan plan(const Reading& head, const policy::Policy& policy) override;

 private:
  class Count;

  std::map<ContextId, std::unique_ptr<Count>> counts_;
};

}  // namespace ctxvc::learning
