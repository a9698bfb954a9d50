#include "base/json_members.h"
#include "engine/context/calls/recording.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/repository/history/revoked_links.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

// A link that is there stays as it is, with its revision and its canary.
bool has_link(Repository& repository, const BeginCallRequest& request) {
  const Transaction transaction = repository.lock(request.context);
  if (!transaction) return false;
  const Revision head = resolve(*transaction, request.options.branch, transaction.now());
  const VersionPtr version = transaction->version(head.commit->serial);
  return std::ranges::count(unrevoked_links_of(*transaction, version->state), request.inherit,
                            &Link::context) > 0;
}

}  // namespace

messages::CallRequest with_prompt(messages::CallRequest request, const render::Prompt& prompt) {
  const bool is_text = prompt.format == messages::Format::kXml;
  request.api = is_text ? messages::Format::kOpenai : prompt.format;
  request.instructions = prompt.system;
  request.messages =
      is_text ? std::vector{messages::plain_message("user", prompt.text)} : prompt.messages;
  request.detach_from_provider();
  return request;
}

// Each half of a call makes several commits, so no one id could stand for it.
void refuse_request_id(const WriteOptions& options) {
  if (!options.request_id.empty()) refuse("a call to a model takes no `request_id`; leave it out");
}

void refuse_as_red(const policy::Report& report) {
  refuse("the state is red, so it is not rendered: {}", report.errors.at(0).message);
}

Outcome<BegunCall> Database::begin_call(const BeginCallRequest& request) {
  require_optional_name(request.prefix, "the prefix");
  require_name(request.provider, "the provider");
  refuse_request_id(request.options);
  if (request.render) render::check(*request.render);
  if (request.context.empty() &&
      (request.render || !request.options.branch.empty() || !request.inherit.empty()))
    refuse("a call with a `budget`, a `branch` or `inherit` must name its `context`");
  if (!request.inherit.empty() && !covers(request.prefix, request.inherit))
    fail(ErrorCode::kDenied, "`inherit` must be under {}", in_quotes(request.prefix));
  json::require_valid(without_bom(request.body), "the body");
  messages::CallRequest call = messages::CallRequest::split(
      json::View(json::minify(without_bom(request.body))), request.api);

  if (!request.inherit.empty() && !engine_.run([&] { return has_link(*repository_, request); })) {
    auto linked =
        inherit({.context = request.context, .from = request.inherit, .options = request.options});
    if (auto* conflict = std::get_if<Conflict>(&linked)) return std::move(*conflict);
  }
  auto outcome = engine_.run([&] {
    return calls::store_request(
        engine_, {request.context, request.prefix, request.options, request.render.has_value()},
        call);
  });
  if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
  auto& [context, record, tools, settings, warnings] = std::get<calls::StoredRequest>(outcome);
  record.provider = request.provider;
  BegunCall begun{context};
  if (request.render) {
    Rendered rendered =
        render_commit(context, request.options.branch, record.request, *request.render);
    if (const auto* red = std::get_if<Validated>(&rendered)) refuse_as_red(red->report);
    auto& prompt = std::get<render::Prompt>(rendered);
    call.tools = std::move(tools);
    call.settings = std::move(settings);
    begun.body = with_prompt(std::move(call), prompt).join();
    begun.receipt = std::move(prompt.receipt);
    begun.warnings = {warnings.begin(), warnings.end()};
    for (policy::Finding& each : prompt.warnings) begun.warnings.push_back(std::move(each.message));
    record.recall_from = request.render->recall_from;
  }
  begun.call = record.to_json();
  return begun;
}

Outcome<Committed> Database::end_call(const EndCallRequest& request) {
  refuse_request_id(request.options);
  const std::string metadata = with_provenance(
      json::Object().add("call", json::Raw{checked_json(request.call, "`call`")}).json(),
      {.receipt = request.receipt, .trace_id = request.trace_id});
  calls::ReplyWrite write{request.context, request.options, request.reply};
  write.options.metadata = metadata;
  return engine_.run([&] { return calls::store_reply(engine_, write); });
}

}  // namespace ctxvc
