#include "engine/modules/rollouts/module.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/service_module.h"

namespace ctxvc::rollouts {
namespace {

using namespace handlers;

void put_arm(const Counts::Arm& arm, wire::Rollout::Arm::Builder out) {
  out.setCommitsAccepted(arm.accepted);
  out.setCommitsRefused(arm.refused);
  out.setValidations(arm.validations);
  out.setRed(arm.red);
  out.setSuccesses(arm.successes);
  out.setFailures(arm.failures);
}

void serve_rollout(Database& database, wire::RolloutRequest::Reader request,
                   Answer<wire::Rollout> answer) {
  using enum RolloutRequest::Action;
  const auto outcome = database.module<RolloutsModule>().rollout(
      {view(request.getContext()), view(request.getFrom()),
       choice_from(request.getAction(), {kPromote, kWithdraw}),
       options_from(request.getOptions())});
  const Rollout* result = unless_conflict(outcome, answer);
  if (result == nullptr) return;
  auto out = answer.initOk();
  if (result->committed) put(*result->committed, out.initCommitted());
  if (result->committed && result->committed->replayed) return;
  put(result->link, out.initLink());
  out.setSince(to_wire(result->counts.since));
  put_arm(result->counts.stable, out.initStable());
  put_arm(result->counts.canary, out.initCanary());
  out.setShadowed(result->counts.shadowed);
  out.setDifferences(result->counts.differences);
}

}  // namespace

ServiceModule service_module() {
  return {.add_handlers = [](Handlers& handlers) { handlers.add("rollout", serve_rollout); }};
}

}  // namespace ctxvc::rollouts
