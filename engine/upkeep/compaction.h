#pragma once

#include "engine/upkeep/model.h"

namespace ctxvc::upkeep {

// Keeps a running summary of a thread's older turns. A step reads the summary so far and a bounded
// batch of messages, so the whole costs in proportion to the thread.
class CompactionJob final : public Job {
 public:
  // With no model, it makes extracts.
  explicit CompactionJob(std::shared_ptr<Model> model) : model_(std::move(model)) {}

  std::string_view name() const override { return "compaction"; }
  Plan plan(const Reading& head, const policy::Policy& policy) override;

 private:
  std::shared_ptr<Model> model_;
};

}  // namespace ctxvc::upkeep
