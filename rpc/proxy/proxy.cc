#include "rpc/proxy/proxy.h"

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "messages/call/streamed_reply.h"
#include "rpc/gateway/access.h"
#include "rpc/proxy/call_options.h"
#include "rpc/wire/error_code.h"
#include "rpc/wire/text.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::proxy {
namespace {

using messages::CallReply;

constexpr auto kRetriedWithin = 10 * kj::MINUTES;
constexpr size_t kFailedCallsMax = 4096;

std::optional<Error> error_in(capnp::DynamicStruct::Reader outcome) {
  if (outcome.has("ok")) return std::nullopt;
  if (outcome.has("conflict"))
    return Error(ErrorCode::kUnavailable,
                 outcome.get("conflict").as<wire::Conflict>().getMessage().cStr());
  const auto failure = outcome.get("failure").as<wire::Failure>();
  return Error(wire::from_wire(failure.getCode()), failure.getMessage().cStr());
}

// The service rejects a call only if it has no room for the answer.
Error no_room(kj::Exception&&) { return {ErrorCode::kUnavailable, kMemoryBudgetIsFull}; }

// Ends the connection without ending the answer, so that the caller sees that it is incomplete.
constexpr auto kBreakOff = []() -> kj::Promise<void> {
  return kj::Exception(kj::Exception::Type::DISCONNECTED, __FILE__, __LINE__);
};

class Relay {
 public:
  // Throws `Error` if the call is refused.
  Relay(Proxy& proxy, http::Exchange& exchange)
      : proxy_(proxy),
        exchange_(exchange),
        options_(CallOptions::of(exchange)),
        provider_(find_provider(proxy.providers, options_.provider).second),
        secrets_(provider_.secrets()),
        charge_(proxy.budget) {
    if (exchange.grant) gateway::require_use_of_providers(*exchange.grant);
    proxy.upstream.start_up();
    provider_.authorise(options_.passed_on, options_.api,
                        /*adds_key=*/options_.own_secrets.empty());
  }

  kj::Promise<void> run() {
    if (!options_.is_recorded) return call_provider(exchange_.body);
    return begin().then([this](const std::optional<Error>& error) {
      if (error) return exchange_.refuse(*error);
      return call_provider(options_.budget ? managed_body_ : exchange_.body);
    });
  }

 private:
  Digest identity() const {
    return sha256(
        {exchange_.token, " ", json::Array::of(options_.subjects).json(), exchange_.body});
  }

  json::Object write_members() const {
    return json::Object()
        .add_if_any("context", context_)
        .add_if_any("branch", options_.branch)
        .add_if_any("subjects", json::Array::of(options_.subjects));
  }

  kj::Promise<std::optional<Error>> begin() {
    context_ = options_.context.empty() && !proxy_.failed.empty() ? proxy_.failed.take(identity())
                                                                  : options_.context;
    json::Object members =
        write_members().add("provider", options_.provider).add("format", name_of(options_.api));
    members.add_if_any("inherit", options_.inherit);
    if (options_.budget)
      members.add("budget", *options_.budget).add_if_any("recall_from", options_.recall_from);
    auto request = proxy_.gateway.prepare(exchange_.grant, proxy_.gateway.operation("call/begin"),
                                          members.json(), exchange_.trace());
    request.set("body", wire::text(exchange_.body));
    return request.send().then(
        [this](gateway::Response&& outcome) -> std::optional<Error> {
          if (auto error = error_in(outcome)) return error;
          const auto begun = outcome.get("ok").as<wire::BegunCall>();
          context_ = wire::copy(begun.getContext());
          record_ = wire::copy(begun.getCall());
          receipt_ = wire::copy(begun.getReceipt());
          managed_body_ = wire::copy(begun.getBody());
          for (const auto each : begun.getWarnings()) warnings_.push_back(wire::copy(each));
          return std::nullopt;
        },
        [](kj::Exception&& cause) { return std::optional(no_room(kj::mv(cause))); });
  }

  // Resolves once the reply is durable. Only the first call stores anything.
  kj::Promise<std::optional<Error>> end(CallReply reply) {
    if (!options_.is_recorded || std::exchange(has_ended_, true)) return std::optional<Error>();
    if (options_.context.empty() && !reply.error.empty()) proxy_.failed.add(identity(), context_);
    const auto to_store = [&](std::string json) {
      return without_secrets(without_secrets(std::move(json), secrets_), options_.own_secrets);
    };
    const auto taken = std::chrono::steady_clock::now() - started_;
    const json::Object call =
        json::Object()
            .add_members(record_)
            .add_members(replayed_members(options_.passed_on, exchange_.query))
            .add_if_any("status", transfer_->status())
            .add("ms", std::chrono::round<std::chrono::milliseconds>(taken).count())
            .add_members(reply.outcome());
    const json::Object members = write_members()
                                     .add_if_any("receipt", json::Raw{receipt_})
                                     .add_if_any("trace_id", exchange_.trace().hex());
    auto request = proxy_.gateway.prepare(exchange_.grant, proxy_.gateway.operation("call/end"),
                                          members.json(), exchange_.trace());
    request.set("call", wire::text(to_store(call.json())));
    auto list = request.init("reply", reply.messages.size()).as<capnp::DynamicList>();
    for (size_t i = 0; i < reply.messages.size(); ++i)
      list.set(i, wire::text(to_store(reply.messages[i])));
    return request.send().then(
        [](gateway::Response&& outcome) -> std::optional<Error> {
          const std::optional<Error> error = error_in(outcome);
          if (!error) return std::nullopt;
          return Error(error->code(),
                       fmt::format("the reply could not be stored: {}", error->what()));
        },
        [](kj::Exception&& cause) { return std::optional(no_room(kj::mv(cause))); });
  }

  kj::Promise<std::optional<Error>> end_as_failed(std::string_view why) {
    CallReply reply = stream_ ? stream_->reply() : CallReply();
    reply.fail(why);
    return end(std::move(reply));
  }

  kj::Promise<void> call_provider(std::string_view body) {
    started_ = std::chrono::steady_clock::now();
    const bool posts = exchange_.method == kj::HttpMethod::POST;
    transfer_ =
        proxy_.upstream.start({provider_.url_of(options_.path, exchange_.query), options_.passed_on,
                               posts ? std::optional(body) : std::nullopt, provider_.timeout});
    return transfer_->head()
        .then([this] { return is_stream() ? start_stream() : relay_whole(); })
        .exclusiveJoin(exchange_.channel.when_closed().then(kBreakOff))
        .catch_([this](kj::Exception&&) {
          return end_as_failed("the caller cancelled it, or stopped reading")
              .ignoreResult()
              .then(kBreakOff);
        });
  }

  bool is_stream() const {
    return transfer_->status() / 100 == 2 &&
           std::ranges::any_of(transfer_->headers(), [](const auto& it) {
             return it.first == "content-type" &&
                    ascii_lower(it.second).starts_with("text/event-stream");
           });
  }

  kj::HttpHeaders answer_headers() const {
    constexpr size_t kWarningsMax = 4;
    kj::HttpHeaders with = exchange_.headers_for(nullptr);
    const auto add = [&](std::string_view name, std::string value) {
      std::ranges::replace_if(
          value, [](unsigned char it) { return it < ' ' || it == 0x7F; }, ' ');
      with.add(kj::heapString(name.data(), name.size()),
               kj::heapString(value.data(), value.size()));
    };
    for (const auto& each : transfer_->headers()) {
      if (is_returned(each)) add(each.first, without_secrets(each.second, secrets_));
    }
    if (options_.is_recorded) add("Ctxvc-Context", context_);
    for (const std::string& each :
         std::span(warnings_).first(std::min(warnings_.size(), kWarningsMax)))
      add("Ctxvc-Warning", each);
    return with;
  }

  std::string describe(const Transfer::Failure& failure) const {
    return fmt::format("the call to the provider {} failed: {}", in_quotes(options_.provider),
                       failure.why);
  }

  kj::Promise<void> relay_whole() {
    return read_whole(*transfer_, answer_, charge_)
        .then([this](const std::optional<Transfer::Failure>& failure) {
          if (failure) {
            return end_as_failed(describe(*failure)).then([this, failure](auto&&) {
              return exchange_.refuse(failure->is_late ? 504 : 502, ErrorCode::kUnavailable,
                                      describe(*failure));
            });
          }
          answer_ = without_secrets(std::move(answer_), secrets_);
          CallReply reply = options_.is_recorded
                                ? CallReply::read(answer_, options_.api, transfer_->status())
                                : CallReply();
          const bool has_failed = !reply.error.empty();
          return end(std::move(reply)).then([this, has_failed](const std::optional<Error>& error) {
            // The provider's own error says more than ours.
            if (error && !has_failed) return exchange_.refuse(*error);
            return exchange_.send(transfer_->status(), answer_headers(), std::move(answer_));
          });
        });
  }

  kj::Promise<void> start_stream() {
    stream_.emplace(options_.api);
    return exchange_.channel.start_stream(answer_headers()).then([this] { return relay_events(); });
  }

  // The provider's next bytes are not read until the caller has taken the last.
  kj::Promise<void> relay_events() {
    return transfer_->read().then([this](const std::string& bytes) {
      if (bytes.empty()) return end_stream(transfer_->failure());
      std::string events = stream_->take(bytes);
      if (auto failure = hold_answer(stream_->memory_bytes(), charge_)) return end_stream(failure);
      return send_events(std::move(events)).then([this] {
        return stream_->has_ended() ? end_stream(std::nullopt) : relay_events();
      });
    });
  }

  kj::Promise<void> send_events(std::string events) {
    if (events.empty()) return kj::READY_NOW;
    return exchange_.channel.send_part(without_secrets(std::move(events), secrets_));
  }

  kj::Promise<void> end_stream(const std::optional<Transfer::Failure>& failure) {
    if (failure) return end_as_failed(describe(*failure)).ignoreResult().then(kBreakOff);
    stream_->close();
    CallReply reply = stream_->reply();
    const bool has_failed = !reply.error.empty();
    return end(std::move(reply)).then([this, has_failed](const std::optional<Error>& error) {
      if (error && !has_failed)
        return send_events(messages::error_event(options_.api, 500, error->what())).then(kBreakOff);
      return send_events(stream_->release()).then([this] { return relay_rest(); });
    });
  }

  // Reading to the end lets the next call use the same connection.
  kj::Promise<void> relay_rest() {
    return transfer_->read().then([this](std::string bytes) {
      if (bytes.empty()) return exchange_.channel.send_part("");
      return send_events(std::move(bytes)).then([this] { return relay_rest(); });
    });
  }

  Proxy& proxy_;
  http::Exchange& exchange_;
  CallOptions options_;
  const Provider& provider_;
  const std::vector<std::string> secrets_;
  MemoryCharge charge_;

  // From `call/begin`.
  std::string context_;
  std::string record_;
  std::string receipt_;
  std::string managed_body_;
  std::vector<std::string> warnings_;

  std::chrono::steady_clock::time_point started_;
  std::unique_ptr<Transfer> transfer_;
  std::string answer_;
  std::optional<messages::StreamedReply> stream_;
  bool has_ended_ = false;
};

}  // namespace

void FailedCalls::add(const Digest& request, std::string context) {
  if (by_request_.size() >= kFailedCallsMax) by_request_.clear();
  by_request_.emplace(request, std::pair(std::move(context), timer_.now() + kRetriedWithin));
}

std::string FailedCalls::take(const Digest& request) {
  std::erase_if(by_request_, [&](const auto& it) { return it.second.second < timer_.now(); });
  const auto found = by_request_.extract(request);
  return found ? found.mapped().first : "";
}

kj::Promise<void> serve(Proxy& proxy, http::Exchange& exchange) {
  try {
    auto relay = kj::heap<Relay>(proxy, exchange);
    auto answered = relay->run();
    return answered.attach(kj::mv(relay));
  } catch (const Error& error) {
    return exchange.refuse(error);
  }
}

}  // namespace ctxvc::proxy
