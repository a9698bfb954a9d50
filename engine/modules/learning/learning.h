#pragma once

#include <map>

#include "engine/modules/job.h"

namespace ctxvc::learning {

// Sets a fact once the policy's rule for it has been met often enough. It counts observations by
// reading the history of `main` back to the fact's last change, so counting writes nothing. The
// counts in memory are only a cache.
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
