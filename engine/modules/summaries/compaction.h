#pragma once

#include "engine/modules/model.h"
#include "engine/prompt/render/render.h"

namespace ctxvc::summaries {

// Keeps a running summary of a thread's older turns. Each step reads the summary so far and a
// bounded batch of messages, so the total cost is linear in the thread's length.
class CompactionJob final : public jobs::Job {
 public:
  // If `model` is null, the job writes extracts (see extract.h) instead of summaries.
  CompactionJob(const render::Renderer& renderer, std::shared_ptr<jobs::Model> model)
      : renderer_(renderer), model_(std::move(model)) {}

  std::string_view name() const override { return "compaction"; }
  jobs::Plan plan(const Reading& head, const policy::Policy& policy) override;

 private:
  const render::Renderer& renderer_;
  std::shared_ptr<jobs::Model> model_;
};

}  // namespace ctxvc::summaries
