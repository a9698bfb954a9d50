#include "engine/operations/rollout.h"
#include "rpc/server/handlers/convert.h"

namespace ctxvc::handlers {
namespace {

void put_arm(const health::Counts::Arm& arm, wire::Rollout::Arm::Builder out) {
  out.setCommitsAccepted(arm.accepted);
  out.setCommitsRefused(arm.refused);
  out.setValidations(arm.validations);
  out.setRed(arm.red);
  out.setSuccesses(arm.successes);
  out.setFailures(arm.failures);
}

}  // namespace

void rollout(Engine& engine, wire::RolloutRequest::Reader request, Answer<wire::Rollout> answer) {
  using enum RolloutRequest::Action;
  const auto outcome =
      ctxvc::rollout(engine, {view(request.getContext()), view(request.getFrom()),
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

void feedback(Engine& engine, wire::FeedbackRequest::Reader request, Answer<wire::Notes> answer) {
  using enum FeedbackRequest::Kind;
  const auto kind =
      choice_from(request.getKind(), {kSuccess, kFailure, kWrongFact, kMissedStep, kWrongTone});
  if (!kind) {
    refuse(
        "the feedback has no kind; give success, failure, wrong_fact, missed_step or wrong_tone");
  }
  const NoteList added = ctxvc::feedback(engine, {.context = view(request.getContext()),
                                                  .kind = *kind,
                                                  .rev = view(request.getRev()),
                                                  .text = view(request.getText()),
                                                  .key = view(request.getKey()),
                                                  .author = view(request.getAuthor()),
                                                  .request_id = view(request.getRequestId())});
  put(added, answer.initOk());
}

}  // namespace ctxvc::handlers
