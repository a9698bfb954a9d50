#include "rpc/proxy/replay.h"

#include "messages/call/essence.h"
#include "messages/call/reply.h"
#include "rpc/http/proxied.h"
#include "rpc/proxy/call_options.h"
#include "rpc/service/handlers/convert.h"

namespace ctxvc::proxy {
namespace {

using messages::Format;
using wire::text;
using wire::view;

ReplayRequest replay_from(wire::ReplayRequest::Reader request) {
  const render::Options options = handlers::options_from(request.getOptions(), request.getWithin());
  return {.context = view(request.getContext()),
          .rev = view(request.getRev()),
          .within = view(request.getWithin()),
          .knowledge = view(request.getKnowledge()),
          .at = view(request.getAt()),
          .policy = view(request.getPolicy()),
          .model = view(request.getModel()),
          .render = options,
          .keeps_format = request.getOptions().getFormat() == wire::RenderOptions::Format::UNSET};
}

void put_reply(const std::vector<std::string>& reply, wire::Replayed::Side::Builder out) {
  std::string said;
  for (const std::string& each : reply) {
    const std::string part = messages::reply_text(json::View(each));
    said.append(said.empty() || part.empty() ? "" : "\n").append(part);
  }
  handlers::put(reply, out.initReply(reply.size()));
  out.setText(text(said));
}

class Replay {
 public:
  Replay(Call call, const Providers& providers, Upstream& upstream)
      : call_(std::move(call)),
        providers_(providers),
        upstream_(upstream),
        request_(call_.request<wire::ReplayRequest>()),
        answer_(call_.answer<wire::Replayed>()),
        charge_(call_.parts.database.memory_budget()) {}

  kj::Promise<void> run() {
    return call_.run({"", [this] { plan(); }}).then([this]() -> kj::Promise<void> {
      if (!answer_.isOk() || request_.getDryRun()) return kj::READY_NOW;
      try {
        return call_provider();
      } catch (const Error& error) {
        describe(error, answer_.initFailure());
        return kj::READY_NOW;
      }
    });
  }

 private:
  void plan() {
    plan_ = call_.parts.database.plan_replay(replay_from(request_));
    auto out = answer_.initOk();
    out.setContext(request_.getContext());
    out.setCommit(text(plan_.commit.hex()));
    out.setTokens(plan_.tokens);
    handlers::put(plan_.warnings, out.initWarnings(plan_.warnings.size()));
    auto then = out.initThen();
    if (!plan_.request_then.empty()) then.setRequest(text(plan_.request_then));
    if (const json::View usage = json::View(plan_.call)["usage"])
      then.setUsage(text(std::string(usage.raw())));
    put_reply(plan_.reply_then, then);
    out.initNow().setRequest(text(plan_.request_now));
  }

  kj::Promise<void> call_provider() {
    const json::View record(plan_.call);
    const std::string name = request_.getProvider().size() > 0 ? wire::copy(request_.getProvider())
                                                               : record["provider"].text();
    const Provider& provider = find_provider(providers_, name).second;
    const bool has_same_api = record["api"].text() == name_of(plan_.api);
    Headers headers = {{"content-type", "application/json"}, {"user-agent", "ctxvc"}};
    const std::string query = has_same_api ? add_replayed(record, headers) : "";
    if (plan_.api == Format::kAnthropic &&
        !(has_same_api && record["headers"]["anthropic-version"]))
      headers.emplace_back("anthropic-version", "2023-06-01");
    provider.authorise(headers, plan_.api, /*adds_key=*/true);
    // OpenAI's base URLs have the version, and Anthropic's don't.
    const std::string path =
        fmt::format("{}{}", plan_.api == Format::kAnthropic ? "/v1" : "", http::path_of(plan_.api));
    transfer_ = upstream_.start(
        {provider.url_of(path, query), headers, plan_.request_now, provider.timeout});
    return read_whole(*transfer_, body_, charge_)
        .then([this, &provider](const std::optional<Transfer::Failure>& failure) {
          auto reply = failure ? messages::CallReply()
                               : messages::CallReply::read(
                                     without_secrets(std::move(body_), provider.secrets()),
                                     plan_.api, transfer_->status());
          if (failure) reply.fail("the call to the provider failed: " + failure->why);
          auto now = answer_.getOk().getNow();
          put_reply(reply.messages, now);
          if (!reply.usage.empty()) now.setUsage(text(reply.usage));
          if (!reply.error.empty()) now.setError(text(reply.error));
        });
  }

  Call call_;
  const Providers& providers_;
  Upstream& upstream_;
  const wire::ReplayRequest::Reader request_;
  Answer<wire::Replayed> answer_;
  MemoryCharge charge_;
  PlannedReplay plan_;
  std::unique_ptr<Transfer> transfer_;
  std::string body_;
};

}  // namespace

void add_replay(Handlers& handlers, const Providers& providers, Upstream& upstream) {
  handlers.add_async("replay", [&providers, &upstream](Call call) {
    auto replay = kj::heap<Replay>(std::move(call), providers, upstream);
    auto answered = replay->run();
    return answered.attach(kj::mv(replay));
  });
}

}  // namespace ctxvc::proxy
