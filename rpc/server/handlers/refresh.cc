#include "rpc/server/handlers/refresh.h"

#include "engine/operations/refresh.h"
#include "rpc/server/handlers/convert.h"

namespace ctxvc::handlers {
namespace {

RefreshRequest refresh_from(wire::RefreshRequest::Reader request) {
  return {view(request.getContext()), views(request.getSources()),
          options_from(request.getOptions())};
}

}  // namespace

void Refresh::plan(Engine& engine, const sources::Endpoints& endpoints,
                   wire::RefreshRequest::Reader request) {
  plan_ =
      std::make_shared<const RefreshPlan>(plan_refresh(engine, refresh_from(request), endpoints));
}

kj::Promise<void> Refresh::ask(web::Client& client, std::optional<Error> failure_to_plan) {
  failure_ = std::move(failure_to_plan);
  if (failure_) return kj::READY_NOW;
  auto answered = kj::newPromiseAndCrossThreadFulfiller<void>();
  // The replies may come after the daemon has dropped the call.
  const auto fulfiller = std::make_shared<decltype(answered.fulfiller)>(kj::mv(answered.fulfiller));
  client.send(requests_of(plan_->fetches),
              [self = shared_from_this(), fulfiller](std::vector<web::Reply> replies) {
                self->replies_ = std::move(replies);
                (*fulfiller)->fulfill();
              });
  return kj::mv(answered.promise);
}

void Refresh::finish(Engine& engine, wire::RefreshRequest::Reader request,
                     Answer<wire::Refreshed> answer) const {
  if (failure_) throw Error(*failure_);
  const auto outcome = finish_refresh(engine, refresh_from(request), *plan_, replies_);
  const Refreshed* refreshed = unless_conflict(outcome, answer);
  if (refreshed == nullptr) return;
  auto out = answer.initOk();
  put(refreshed->committed, out.initCommitted());
  put_each(refreshed->fields, out.initFields(refreshed->fields.size()),
           [](const sources::FieldReport& field, wire::Refreshed::Field::Builder element) {
             element.setKey(text(field.key));
             element.setSource(text(field.source));
             element.setStatus(static_cast<wire::Refreshed::Status>(field.status));
             if (!field.problem.empty()) element.setProblem(text(field.problem));
           });
}

}  // namespace ctxvc::handlers
