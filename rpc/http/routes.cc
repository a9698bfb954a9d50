#include "rpc/http/routes.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "rpc/http/event_stream.h"
#include "rpc/http/mcp_transport.h"
#include "rpc/http/page.h"
#include "rpc/http/proxied.h"

namespace ctxvc::http {
namespace {

// This path is public, so it gives only one word as the reason. `status` has the details.
kj::Promise<void> send_readiness(const Site& site, const Exchange& exchange) {
  const std::string_view state = site.monitor.readiness();
  return exchange.send_json(state == "ready" ? 200 : 503,
                            json::Object().add("status", state).json());
}

kj::Promise<void> send_metrics(Site& site, const Exchange& exchange) {
  if (exchange.grant && !exchange.grant->prefix.empty()) {
    return exchange.refuse(403, ErrorCode::kDenied,
                           "the metrics cover the whole store; use a token without a prefix");
  }
  return site.monitor.metrics().then([&exchange](std::string page) {
    return exchange.send(200, exchange.headers_for(Exposition::kContentType), std::move(page));
  });
}

}  // namespace

kj::Promise<TokenLookup> look_up_token(Site& site, std::string token) {
  const auto grant = std::make_shared<std::optional<Grant>>();
  return site.dispatcher
      .run_short_read([&database = site.database, token = std::move(token), grant] {
        *grant = database.find_token(token);
      })
      .then([grant](std::optional<Error> failure) {
        return TokenLookup{std::move(*grant), std::move(failure)};
      });
}

bool is_public(std::string_view path) {
  return path == "/healthz" || path == "/readyz" || path == "/sign-in" || is_page(path);
}

kj::Promise<void> route(Site& site, Exchange& exchange) {
  constexpr std::string_view kApi = "/v1/";
  const std::string_view path = exchange.path;
  const bool gets =
      exchange.method == kj::HttpMethod::GET || exchange.method == kj::HttpMethod::HEAD;
  const bool posts = exchange.method == kj::HttpMethod::POST;
  const auto wrong_method = [&](std::string_view right) {
    return exchange.refuse(405, ErrorCode::kInvalid,
                           fmt::format("{} takes {}", in_quotes(path), right));
  };

  if (path == "/healthz")
    return gets ? exchange.send_json(200, R"({"status":"ok"})") : wrong_method("GET");
  if (path == "/readyz") return gets ? send_readiness(site, exchange) : wrong_method("GET");
  if (is_page(path)) return gets ? send_page(exchange) : wrong_method("GET");
  if (path == "/sign-in") return posts ? sign_in(site.tickets, exchange) : wrong_method("POST");
  if (path == "/metrics") return gets ? send_metrics(site, exchange) : wrong_method("GET");
  if (path == "/openapi.json") {
    return gets ? exchange.send_json(200, site.gateway.openapi()) : wrong_method("GET");
  }
  if (path == "/v1/watch" &&
      (exchange.method == kj::HttpMethod::GET ||
       (posts && exchange.header("Accept").find("text/event-stream") != std::string_view::npos))) {
    return stream_events(site, exchange);
  }
  if (is_proxied(exchange.channel)) return site.serve_proxy(exchange);
  if (path == "/mcp") return posts ? mcp::serve_http(site.gateway, exchange) : wrong_method("POST");
  if (path.starts_with(kApi)) {
    if (!posts) return wrong_method("POST, with a JSON body");
    return site.gateway
        .call(exchange.grant, path.substr(kApi.size()), exchange.body, exchange.trace())
        .then([&site, &exchange](gateway::Answer answer) {
          if (exchange.path != "/v1/watch") return exchange.send(std::move(answer));
          return lapse_of_token(site, exchange)
              .then([&exchange,
                     answer = std::move(answer)](std::optional<gateway::Answer> lapse) mutable {
                return exchange.send(std::move(lapse ? *lapse : answer));
              });
        });
  }
  return exchange.refuse(
      404, ErrorCode::kNotFound,
      fmt::format("there is nothing at {}; /openapi.json lists the operations", in_quotes(path)));
}

}  // namespace ctxvc::http
