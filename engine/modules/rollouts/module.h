#pragma once

#include "engine/modules/module.h"
#include "engine/modules/rollouts/controller.h"
#include "engine/modules/rollouts/rollout.h"

namespace ctxvc::rollouts {

// Gives a canary to a share of a link's readers, counts how each side does, and falls back when too
// many validations are red.
class RolloutsModule final : public Module {
 public:
  explicit RolloutsModule(const ModuleSetup& setup);

  // Reports on a rollout, or ends it. Throws kNotFound if there is none.
  Outcome<Rollout> rollout(const RolloutRequest& request);
  Metrics& metrics() { return metrics_; }

  std::optional<policy::Section> policy_section() const override;
  void add_tasks(std::vector<Task>& tasks) override;
  void after_tasks() override;
  bool picks_canary(const Link& link, std::string_view reader) const override;
  void observe_write(const Reading& before, WriteEnd end, std::span<const Decision>) override;
  void observe_validation(const Reading& reading, const policy::Policy& policy,
                          const policy::Report& report) override;
  // Renders the shadow too, if there is one, and counts whether it differs.
  void observe_render(const Reading& reading, const policy::Policy&, const render::Options& options,
                      const render::Prompt* served) override;
  void observe_feedback(const Transaction& transaction, const Commit& reply,
                        bool is_success) override;
  void observe_relink(const ContextId& holder, const Link& before) override;
  bool wants_fallback(const Reading& reading, const policy::Policy& policy) override;
  std::optional<render::Prompt> render_fallback(const Reading& reading,
                                                const policy::Policy& policy,
                                                const render::Options& options) const override;

 private:
  void count(std::span<const ResolvedLink> resolved_links, const Counts::Arm& arm, Time now);

  Engine& engine_;
  const render::Renderer& renderer_;
  Metrics metrics_;
  RolloutController controller_;
};

}  // namespace ctxvc::rollouts
