#pragma once

#include <kj/timer.h>

#include "engine/database/database.h"
#include "rpc/http/exchange.h"
#include "rpc/http/tickets.h"
#include "rpc/service/dispatcher.h"
#include "rpc/service/monitor.h"

namespace ctxvc::http {

struct Site {
  Database& database;
  gateway::Gateway& gateway;
  kj::Timer& timer;
  Monitor& monitor;
  Tickets& tickets;
  Dispatcher& dispatcher;
  std::function<kj::Promise<void>(Exchange&)> serve_proxy;
};

// The result of looking up a token. If both are empty, it is unknown, expired or revoked.
struct TokenLookup {
  std::optional<Grant> grant;
  std::optional<Error> failure;
};
kj::Promise<TokenLookup> look_up_token(Site& site, std::string token);

// Whether a path is served without a token.
bool is_public(std::string_view path);

// Answers one request. `site` and `exchange` must outlive the promise.
kj::Promise<void> route(Site& site, Exchange& exchange);

}  // namespace ctxvc::http
