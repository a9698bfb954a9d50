#include "rpc/http/server.h"

#include <algorithm>

#include "base/text.h"
#include "rpc/http/page.h"
#include "rpc/http/proxied.h"

namespace ctxvc::http {
namespace {

std::string host_name(std::string_view host) {
  const size_t colon = host.rfind(':');
  return ascii_lower(host.ends_with(']') ? host : host.substr(0, colon));
}

bool is_listed(std::string_view host, const ListenerRules& rules) {
  return std::ranges::count(rules.hosts, host_name(host)) > 0;
}

// Whether the inspector made this call to its own origin. Behind a proxy that rewrites `Host`,
// comparing that with `Origin` can't tell. But a browser lets a page send `Ctxvc-Page` to another
// origin only after a CORS preflight, which the daemon never grants. In case a proxy grants it, the
// browser's own verdict in `Sec-Fetch-Site` counts too, where there is one.
bool is_same_origin_call(const Exchange& exchange) {
  const std::string_view site = exchange.header("Sec-Fetch-Site");
  return !exchange.header("Ctxvc-Page").empty() && (site.empty() || site == "same-origin");
}

// Defends against DNS rebinding, by checking the name that the browser used, and against cross-site
// requests, by checking `Origin`.
std::optional<Refusal> check_origin(const Exchange& exchange, const ListenerRules& rules) {
  const auto unlisted = [](std::string_view header, std::string_view value) {
    return Refusal{
        403, ErrorCode::kDenied,
        fmt::format("the {} {} is not this daemon's; add it to `hosts` in the configuration",
                    header, in_quotes(value))};
  };
  const std::string host = ascii_lower(exchange.channel.host());
  // Browsers always send a Host; a health check in HTTP/1.0 may not.
  if (!rules.hosts.empty() && !host.empty() && !is_listed(host, rules))
    return unlisted("Host", host);

  constexpr std::string_view kPlain = "http://";
  const std::string origin = ascii_lower(exchange.header("Origin"));
  if (origin.empty() || origin == "http://" + host || origin == "https://" + host)
    return std::nullopt;
  // Chromium sends an Origin for a module script, which can't carry a header of ours. Any page can
  // already request these files with no Origin, and they hold nothing of the store.
  if (is_page(exchange.path)) return std::nullopt;
  if (rules.needs_token && is_same_origin_call(exchange)) {
    // A page under a rebound name is of the same origin too. With TLS, the proxy's certificate
    // rules that out. Without it, the name must be a listed one.
    if (origin.starts_with("https://")) return std::nullopt;
    if (origin.starts_with(kPlain)) {
      const std::string name = origin.substr(kPlain.size());
      if (is_listed(name, rules)) return std::nullopt;
      return unlisted("origin's host", host_name(name));
    }
  }
  return Refusal{403, ErrorCode::kDenied, "pages from another origin may not call this daemon"};
}

// Empty if there is none. A provider's SDK sends its key as a bearer token or in a header of its
// own.
std::string_view token_in(const Exchange& exchange) {
  constexpr std::string_view kScheme = "bearer ";
  std::string_view bearer = exchange.header("Authorization");
  bearer = ascii_lower(bearer.substr(0, kScheme.size())) == kScheme
               ? bearer.substr(bearer.find_first_not_of(' ', kScheme.size()))
               : "";
  if (!is_proxied(exchange.channel)) return bearer;
  if (const std::string_view own = exchange.header("Ctxvc-Token"); !own.empty()) return own;
  for (const std::string_view name : {"x-api-key", "api-key"}) {
    if (!bearer.starts_with(kTokenPrefix) && !exchange.header(name).empty())
      return exchange.header(name);
  }
  return bearer;
}

kj::Promise<void> end_with(Channel& channel, const Refusal& refusal) {
  return Exchange{channel, channel.method()}.refuse(refusal).then(
      [&channel] { return channel.close(); });
}

}  // namespace

struct Server::Connection {
  Connection(Commons& commons, kj::Own<kj::AsyncIoStream> stream, const ListenerRules& rules,
             ConnectionShares& shares)
      : channel(commons, kj::mv(stream)), rules(rules), shares(shares) {}

  Channel channel;
  const ListenerRules& rules;
  ConnectionShares& shares;
  // Until it shows a token, it counts as the operator's, so that its place is not taken as free.
  std::optional<FairShare::Slot> slot = shares.served.try_take({});
  bool closes_gracefully = true;
};

kj::Promise<void> Server::serve(kj::Own<kj::AsyncIoStream> stream, const ListenerRules& rules,
                                ConnectionShares& shares) {
  auto connection = kj::heap<Connection>(commons_, kj::mv(stream), rules, shares);
  auto over =
      serve_requests(*connection).catch_([&channel = connection->channel](kj::Exception&& cause) {
        return channel.refusal() ? end_with(channel, *channel.refusal())
                                 : kj::Promise<void>(kj::mv(cause));
      });
  return over.attach(kj::mv(connection));
}

kj::Promise<void> Server::turn_away(kj::Own<kj::AsyncIoStream> stream) {
  auto channel = kj::heap<Channel>(commons_, kj::mv(stream));
  auto over = end_with(*channel, overloaded());
  return over.attach(kj::mv(channel));
}

kj::Promise<void> Server::serve_requests(Connection& connection) {
  Channel& channel = connection.channel;
  return channel.read_head()
      .then([this, &channel, &connection] {
        auto exchange = kj::heap<Exchange>(
            Exchange{channel, channel.method(), channel.path(), channel.query()});
        auto answered = answer(*exchange, connection);
        return answered.attach(kj::mv(exchange));
      })
      .then([this, &channel, &connection]() -> kj::Promise<void> {
        if (channel.is_reusable()) return serve_requests(connection);
        return connection.closes_gracefully ? channel.close() : kj::READY_NOW;
      });
}

kj::Promise<void> Server::admit(Exchange& exchange) {
  return exchange.channel.read_body(exchange.body).then([this, &exchange] {
    return route(site_, exchange);
  });
}

kj::Promise<void> Server::admit_within_share(Exchange& exchange, Connection& connection) {
  const CallerId caller = caller_of(exchange.grant);
  if (!connection.slot || connection.slot->caller() != caller) {
    connection.slot.reset();
    connection.slot = connection.shares.served.try_take(caller);
  }
  if (connection.slot) return admit(exchange);
  connection.slot = connection.shares.refused.try_take(caller);
  connection.closes_gracefully = connection.slot.has_value();
  exchange.channel.close_after_answer();
  return exchange.refuse(Error(ErrorCode::kUnavailable,
                               "this token has its share of the daemon's connections; close some, "
                               "or raise `max_connections`"));
}

kj::Promise<void> Server::answer(Exchange& exchange, Connection& connection) {
  const ListenerRules& rules = connection.rules;
  if (const auto refusal = check_origin(exchange, rules)) return exchange.refuse(*refusal);
  const std::string_view token = token_in(exchange);
  const bool has_credentials = !token.empty() || !exchange.header("Authorization").empty();
  // A public path needs a token too if the request has a body, so that a stranger can't make the
  // daemon buffer one.
  const bool has_body =
      !exchange.header("Transfer-Encoding").empty() ||
      exchange.header("Content-Length").find_first_not_of('0') != std::string_view::npos;
  if ((is_public(exchange.path) && !has_body) || (!has_credentials && !rules.needs_token)) {
    return admit(exchange);
  }
  if (token.empty()) {
    return exchange.refuse(
        401, ErrorCode::kDenied,
        is_proxied(exchange.channel)
            ? "give a ctxvc token as the API key; `ctxvc proxy` makes one"
            : "send `Authorization: Bearer TOKEN`; `ctxvc token create` makes one");
  }
  exchange.token = token;
  return look_up_token(site_, exchange.token)
      .then([this, &exchange, &connection](TokenLookup found) {
        if (found.failure) return exchange.refuse(*found.failure);
        exchange.grant = std::move(found.grant);
        if (exchange.grant) return admit_within_share(exchange, connection);
        return exchange.refuse(401, ErrorCode::kDenied,
                               "the token is unknown, expired or revoked; create another");
      });
}

}  // namespace ctxvc::http
