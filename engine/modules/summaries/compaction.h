#pragma once

#include "engine/modules/model.h"
#include "engine/prompt/render/render.h"

namespace ctxvc::summaries {

// Keeps a running summary of a thread's older turns. A step reads the summary so far and a bounded
// batch of messages, so the whole costs in proportion to the thread.
class CompactionJob final : public jobs::Job {
 public:
  // With no model, it makes extracts.
  CompactionJob(const render::Renderer& renderer, std::shared_ptr<jobs::Model> model)
      : renderer_(renderer), model_(std::move(model)) {}

  std::string_view name() const override { return "compaction"; }
  jobs::Plan plan(const Reading& head, const policy::Policy& policy) override;

 private:
  const render::Renderer& renderer_;
  std::shared_ptr<jobs::Model> model_;
};

}  // namespace ctxvc::summaries
