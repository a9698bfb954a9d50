#pragma once

#include "engine/modules/module.h"
#include "engine/modules/sources/refresh.h"

namespace ctxvc::sources {

// Fills a policy's fields from HTTP services. Its settings are `Endpoints`.
class SourcesModule final : public Module {
 public:
  explicit SourcesModule(const ModuleSetup& setup);

  // The three steps of a refresh: `plan`, `ask` and `finish`. `ask` returns at once, and `done` may
  // run on any thread.
  RefreshPlan plan(const RefreshRequest& request);
  void ask(const RefreshPlan& plan, http_client::Client::Done done);
  Outcome<Refreshed> finish(const RefreshRequest& request, const RefreshPlan& plan,
                            std::span<const http_client::Reply> replies);

  std::optional<policy::Section> policy_section() const override;
  void add_jobs(std::vector<std::unique_ptr<jobs::Job>>& jobs) override;
  bool depends_on_own_inputs(Values& values, const Fact& fact) const override;
  void before_checks(RuledDraft& draft, const policy::Policy& policy) const override;
  void after_checks(RuledDraft& draft, const policy::Policy& policy) const override;
  std::string_view status_of(const Reading& reading, const std::string& key,
                             const Fact& fact) const override;
  void add_warnings(const Reading& reading, const policy::Policy& policy,
                    Lines& lines) const override;

 private:
  Engine& engine_;
  http_client::Client& http_;
  const Endpoints endpoints_;
};

}  // namespace ctxvc::sources
