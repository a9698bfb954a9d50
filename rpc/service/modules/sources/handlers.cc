#include "engine/modules/sources/module.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/service_module.h"

namespace ctxvc::sources {

namespace {

using namespace handlers;
using namespace std::chrono_literals;

UrlTemplate read_url_template(const yaml::Node& node) {
  const std::string& text = node.text();
  try {
    return UrlTemplate(text);
  } catch (const Error& error) {
    node.refuse(error.what());
  }
}

Endpoint read_source(const yaml::Node& node, const SettingsFile& file) {
  node.allow_keys({"url", "headers", "prefix", "timeout"});
  Endpoint source{read_url_template(node.at("url"))};
  source.headers = file.headers_in(node);
  if (const auto* timeout = node.find("timeout"))
    source.timeout = read_between(*timeout, 10ms, 20s);
  if (node.find("prefix") == nullptr) {
    node.refuse(
        "give a `prefix`, since whoever writes to a context under it can read what the source "
        "serves; '' allows every context");
  }
  source.prefix = read_prefix(node);
  return source;
}

void read_settings(const SettingsFile& file, TypeMap& settings) {
  const yaml::Node* section = file.root().find("sources");
  if (section == nullptr) return;
  Endpoints endpoints;
  for (const yaml::Node& each : section->entries())
    endpoints.emplace(each.key(), read_source(each, file));
  settings.put(std::move(endpoints));
}

void put_refreshed(const Outcome<Refreshed>& outcome, Answer<wire::Refreshed> answer) {
  const Refreshed* refreshed = unless_conflict(outcome, answer);
  if (refreshed == nullptr) return;
  auto out = answer.initOk();
  put(refreshed->committed, out.initCommitted());
  put_each(refreshed->fields, out.initFields(refreshed->fields.size()),
           [](const FieldReport& field, wire::Refreshed::Field::Builder element) {
             element.setKey(text(field.key));
             element.setSource(text(field.source));
             element.setStatus(static_cast<wire::Refreshed::Status>(field.status));
             if (!field.problem.empty()) element.setProblem(text(field.problem));
           });
}

// A refresh enters the context's lane twice, to plan and to finish. It holds no lane, lock or
// worker while its requests are in flight.
kj::Promise<void> refresh(Call call) {
  // Shared, because the replies may come after the daemon has dropped the call.
  struct Progress {
    RefreshRequest request;
    RefreshPlan plan;
    std::optional<Error> failure;
    std::vector<http_client::Reply> replies;
    kj::Own<kj::CrossThreadPromiseFulfiller<void>> answered;
  };
  const auto given = call.request<wire::RefreshRequest>();
  const auto progress = std::make_shared<Progress>(Progress{
      {view(given.getContext()), views(given.getSources()), options_from(given.getOptions())}});
  SourcesModule& module = call.parts.database.module<SourcesModule>();
  const std::string_view lane = call.lane(context_of(given));

  auto plan = [&module, progress] { progress->plan = module.plan(progress->request); };
  auto ask = [&module, progress](std::optional<Error> failure) -> kj::Promise<void> {
    progress->failure = std::move(failure);
    if (progress->failure) return kj::READY_NOW;
    auto [answered, fulfiller] = kj::newPromiseAndCrossThreadFulfiller<void>();
    progress->answered = kj::mv(fulfiller);
    module.ask(progress->plan, [progress](std::vector<http_client::Reply> replies) {
      progress->replies = std::move(replies);
      progress->answered->fulfill();
    });
    return kj::mv(answered);
  };
  auto finish = [&module, progress, answer = call.answer<wire::Refreshed>()] {
    if (progress->failure) throw Error(*progress->failure);
    put_refreshed(module.finish(progress->request, progress->plan, progress->replies), answer);
  };
  return call.parts.dispatcher
      .dispatch({.lane = lane, .run = kj::mv(plan), .caller = call.origin.caller})
      .then(kj::mv(ask))
      .then([call, lane, finish]() mutable {
        return call.run({lane, kj::mv(finish)});
      });
}

}  // namespace

ServiceModule service_module() {
  return {{"sources"}, read_settings, [](Handlers& handlers) {
            handlers.add_async("refresh", refresh);
          }};
}

}  // namespace ctxvc::sources
