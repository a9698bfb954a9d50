#include "rpc/http/event_stream.h"

#include <absl/strings/str_replace.h>
#include <kj/compat/url.h>

#include <utility>

#include "base/json_writer.h"
#include "rpc/wire/field_form.h"
#include "rpc/wire/json_form.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::http {
namespace {

// Often enough that proxies keep the connection, and that a peer that has gone is noticed.
constexpr Duration kKeepAliveEvery = std::chrono::seconds(10);
constexpr size_t kArgumentsBytesMax = 128 * 1024;

std::string query_as_json(std::string_view query) {
  const std::string url = "/?" + std::string(query);
  KJ_IF_MAYBE (parsed, kj::Url::tryParse(url.c_str(), kj::Url::HTTP_REQUEST)) {
    json::Object members;
    for (const auto& [name, value] : parsed->query) {
      members.add({name.begin(), name.size()}, std::string_view(value.begin(), value.size()));
    }
    return members.json();
  }
  refuse("the query is malformed; percent-encode its values as UTF-8");
}

// A JSON string can't hold a raw CR or LF, but it can hold Unicode's other line breaks, at which
// some readers split too. With those escaped, stored text can't inject a field into the stream.
std::string event_lines(std::string_view name, std::string_view json) {
  const std::string data =
      absl::StrReplaceAll({json.data(), json.size()},
                          {{"\u0085", "\\u0085"}, {"\u2028", "\\u2028"}, {"\u2029", "\\u2029"}});
  return fmt::format("event: {}\ndata: {}\n", name, data);
}

std::string frames_of(wire::Events::Reader batch) {
  const auto kinds = capnp::Schema::from<wire::Events::Kind>().getEnumerants();
  std::string frames;
  for (const auto event : batch.getEvents()) {
    if (!frames.empty()) frames += '\n';
    frames += event_lines(wire::json_name(kinds[static_cast<uint16_t>(event.getEvent())]),
                          wire::to_json(event));
  }
  return frames + fmt::format("id: {}\n\n", wire::view(batch.getCursor()));
}

class EventStream {
 public:
  EventStream(Site& site, Exchange& exchange)
      : site_(site), exchange_(exchange), cursor_(exchange.header("Last-Event-ID")) {}

  kj::Promise<void> poll() {
    try {
      if (exchange_.method == kj::HttpMethod::GET) exchange_.body = query_as_json(exchange_.query);
      if (exchange_.body.size() > kArgumentsBytesMax)
        refuse("the arguments of `watch` are too long");
      auto request = site_.gateway.prepare(exchange_.grant, site_.gateway.operation("watch"),
                                           exchange_.body, exchange_.trace());
      if (!cursor_.empty()) request.set("cursor", wire::text(cursor_));
      // The first poll doesn't wait, so that a bad request still gets its HTTP status code.
      request.set("wait", is_open_ ? kKeepAliveEvery.count() : 0);
      return request.send().then([this](gateway::Response&& outcome) {
        return lapse_of_token(site_, exchange_)
            .then([this, outcome = kj::mv(outcome)](std::optional<gateway::Answer> lapse) mutable {
              return lapse ? end_with(std::move(*lapse)) : pass_on(outcome);
            });
      });
    } catch (const Error& error) {
      return end_with(gateway::Answer::of(error));
    }
  }

 private:
  kj::Promise<void> pass_on(capnp::DynamicStruct::Reader outcome) {
    if (!outcome.has("ok")) return end_with(gateway::Answer::of(outcome));
    const auto batch = outcome.get("ok").as<wire::Events>();
    cursor_ = wire::copy(batch.getCursor());
    // The next batch isn't read until this one is sent, so a slow watcher holds only one in memory.
    auto send = [this, frames = frames_of(batch)] {
      return exchange_.channel.send_part(frames).then([this] { return poll(); });
    };
    if (std::exchange(is_open_, true)) return send();
    exchange_.channel.close_after_answer();
    return exchange_.channel.start_stream(exchange_.headers_for("text/event-stream"))
        .then(kj::mv(send))
        .exclusiveJoin(exchange_.channel.when_closed());
  }

  kj::Promise<void> end_with(gateway::Answer failure) {
    if (!is_open_) return exchange_.send(std::move(failure));
    return exchange_.channel.send_part(event_lines("error", failure.json) + '\n').then([this] {
      return exchange_.channel.send_part("");
    });
  }

  Site& site_;
  Exchange& exchange_;
  std::string cursor_;
  bool is_open_ = false;
};

}  // namespace

kj::Promise<std::optional<gateway::Answer>> lapse_of_token(Site& site, const Exchange& exchange) {
  using Lapse = std::optional<gateway::Answer>;
  if (!exchange.grant) return Lapse();
  return look_up_token(site, exchange.token).then([](const TokenLookup& token) -> Lapse {
    if (token.grant) return std::nullopt;
    return gateway::Answer::of(
        token.failure.value_or(Error(ErrorCode::kDenied, "the token has expired or been revoked")));
  });
}

kj::Promise<void> stream_events(Site& site, Exchange& exchange) {
  auto stream = kj::heap<EventStream>(site, exchange);
  auto ended = stream->poll();
  return ended.attach(kj::mv(stream));
}

}  // namespace ctxvc::http
