#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/service/handlers/quick.h"

namespace ctxvc::handlers {
namespace {

void begin_call(Database& database, wire::BeginCallRequest::Reader request,
                Answer<wire::BegunCall> answer) {
  using render::Format;
  const render::Options options = options_from(request.getRender(), request.getPrefix());
  if (options.format != Format::kOpenai && options.format != Format::kAnthropic &&
      options.format != Format::kResponses)
    refuse("give the body's `format`: openai, anthropic or responses");
  const auto outcome =
      database.begin_call({.context = view(request.getContext()),
                           .prefix = view(request.getPrefix()),
                           .options = options_from(request.getOptions()),
                           .inherit = view(request.getInherit()),
                           .provider = view(request.getProvider()),
                           .api = options.format,
                           .body = view(request.getBody()),
                           .render = options.budget ? std::optional(options) : std::nullopt});
  const BegunCall* begun = unless_conflict(outcome, answer);
  if (begun == nullptr) return;
  auto out = answer.initOk();
  out.setContext(text(begun->context));
  out.setCall(text(begun->call));
  if (begun->body.empty()) return;
  out.setBody(text(begun->body));
  out.setReceipt(text(begun->receipt));
  put(begun->warnings, out.initWarnings(begun->warnings.size()));
}

void end_call(Database& database, wire::EndCallRequest::Reader request,
              Answer<wire::Committed> answer) {
  put(database.end_call({.context = view(request.getContext()),
                         .options = options_from(request.getOptions()),
                         .call = view(request.getCall()),
                         .receipt = view(request.getReceipt()),
                         .trace_id = view(request.getTraceId()),
                         .reply = views(request.getReply())}),
      answer);
}

void affected(Database& database, wire::AffectedRequest::Reader request,
              Answer<wire::Affected> answer) {
  const Affected found = database.affected({.context = view(request.getContext()),
                                            .key = view(request.getKey()),
                                            .rev = view(request.getRev()),
                                            .prefix = view(request.getPrefix()),
                                            .since = time_from(request.getSince()),
                                            .until = time_from(request.getUntil()),
                                            .page = view(request.getPage())});
  auto out = answer.initOk();
  if (!found.value.empty()) out.setValue(text(found.value));
  put_each(found.replies, out.initReplies(found.replies.size()),
           [](const Affected::Reply& reply, wire::Affected::Reply::Builder element) {
             element.setContext(text(reply.context));
             element.setCommit(text(reply.commit.hex()));
             element.setTurn(reply.turn);
             element.setTime(to_wire(reply.time));
             element.setText(text(reply.text));
           });
  if (!found.unchecked.empty()) put(found.unchecked, out.initUnchecked(found.unchecked.size()));
  put_next(found.next, out);
}

}  // namespace

void add_calls(Handlers& handlers) {
  handlers.add_async("call/begin", [](Call call) {
    Database& database = call.parts.database;
    const auto request = call.request<wire::BeginCallRequest>();
    return call.run({.lane = call.lane(context_of(request)),
                     .run =
                         [&database, request, answer = call.answer<wire::BegunCall>()] {
                           begin_call(database, request, answer);
                         },
                     .is_quick = [&] { return is_quick_begin(database, request); },
                     .is_provisional = !request.getRender().getBudget().isValue()});
  });
  handlers.add("call/end", end_call, is_quick_write<wire::EndCallRequest::Reader>);
  handlers.add("affected", affected);
}

}  // namespace ctxvc::handlers
