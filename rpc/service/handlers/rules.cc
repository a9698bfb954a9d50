#include "base/error.h"
#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

void set_policy(Database& database, wire::PolicyRequest::Reader request,
                Answer<wire::Committed> answer) {
  put(database.set_policy(view(request.getContext()), view(request.getPolicy()),
                          view(request.getName()), options_from(request.getOptions()),
                          view(request.getWithin())),
      answer);
}

void show_policy(Database& database, wire::RevisionRequest::Reader request,
                 Answer<wire::Policy> answer) {
  const PolicyText policy =
      database.show_policy(view(request.getContext()), view(request.getRev()));
  auto out = answer.initOk();
  out.setCommit(text(policy.commit.hex()));
  out.setPolicy(text(policy.yaml));
  if (!policy.fields_schema.empty()) out.setSchema(text(policy.fields_schema));
}

void validate(Database& database, wire::RevisionRequest::Reader request,
              Answer<wire::Validation> answer) {
  put(database.validate(view(request.getContext()), view(request.getRev())), answer.initOk());
}

void review(Database& database, wire::RevisionRequest::Reader request,
            Answer<wire::Review> answer) {
  const Review review =
      database.review(view(request.getContext()), view(request.getRev()), view(request.getPage()));
  auto out = answer.initOk();
  out.setCommit(text(review.commit.hex()));
  put_each(review.claims, out.initConflicts(review.claims.size()),
           [](const Review::Claim& claim, wire::Review::Claim::Builder element) {
             element.setKey(text(claim.key));
             if (claim.standing) put(*claim.standing, element.initStanding());
             if (claim.offered) put(*claim.offered, element.initOffered());
             element.setOfferedBy(text(claim.offered_by));
           });
  put(review.doubtful, out.initDoubtful(review.doubtful.size()));
  put(review.unverified, out.initUnverified(review.unverified.size()));
  put(review.holds, out.initHolds(review.holds.size()));
  if (!review.interrupts.empty()) {
    put_each(review.interrupts, out.initInterrupts(review.interrupts.size()),
             [](const graph::Interrupt& interrupt, wire::Review::Interrupt::Builder element) {
               element.setId(text(interrupt.id));
               element.setNode(text(interrupt.node));
               element.setValue(text(interrupt.value));
             });
  }
  put_next(review.next, out);
}

void resolve(Database& database, wire::ResolveRequest::Reader request,
             Answer<wire::Committed> answer) {
  if (request.hasValue() == (request.getChoice() != wire::ResolveRequest::Choice::UNSET)) {
    refuse("say how to settle it, with either a choice or a value");
  }
  const Resolution resolution = request.hasValue() ? Resolution::kValue
                                : request.getChoice() == wire::ResolveRequest::Choice::ACCEPT
                                    ? Resolution::kAccept
                                    : Resolution::kReject;
  put(database.resolve(fact_request_from(request.getFact()), resolution, view(request.getValue())),
      answer);
}

void deprecate(Database& database, wire::FactRequest::Reader request,
               Answer<wire::Committed> answer) {
  put(database.deprecate(fact_request_from(request)), answer);
}

}  // namespace

void put(const Validated& validated, wire::Validation::Builder out) {
  const auto& [commit, report] = validated;
  using Status = wire::Validation::Status;
  out.setCommit(text(commit.hex()));
  out.setStatus(!report.errors.empty()    ? Status::RED
                : report.warnings.empty() ? Status::GREEN
                                          : Status::YELLOW);
  put(report.errors, out.initErrors(report.errors.size()));
  put(report.warnings, out.initWarnings(report.warnings.size()));
}

void add_rules(Handlers& handlers) {
  handlers.add("policy/set", set_policy);
  handlers.add("policy/show", show_policy);
  handlers.add("validate", validate);
  handlers.add("review", review);
  handlers.add("resolve", resolve);
  handlers.add("deprecate", deprecate);
}

}  // namespace ctxvc::handlers
