#pragma once

#include <kj/async-io.h>

#include <string>
#include <vector>

#include "rpc/http/routes.h"

namespace ctxvc::http {

// The access rules of one listener.
struct ListenerRules {
  bool needs_token = false;
  // The names that `Host` may give, in lower case and without a port. Empty allows any. A proxy
  // without TLS can serve the inspector only under a name that is listed here.
  std::vector<std::string> hosts;
};

// How one listener's connections are shared out between tokens. A connection counts for the token
// of its last request, so this covers watchers, proxied streams and idle connections alike.
struct ConnectionShares {
  explicit ConnectionShares(size_t connections_max)
      : served(connections_max), refused(connections_max / 16 + 1) {}

  FairShare served;
  // Those that are over their token's share, and are being closed gracefully. Further ones are
  // closed at once, or a token could fill the listener with them.
  FairShare refused;
};

// Serves HTTP/1: checks each request's origin and token, reads its body, and routes it.
class Server {
 public:
  // `patience` is as in `Commons`.
  Server(Site site, kj::Duration patience)
      : site_(std::move(site)), commons_{site_.timer, patience, site_.database.memory_budget()} {}

  // Resolves when the connection ends. The listener's rules and shares must outlive the promise.
  kj::Promise<void> serve(kj::Own<kj::AsyncIoStream> stream, const ListenerRules& rules,
                          ConnectionShares& shares);
  // Answers "retry later", whatever the peer asks.
  kj::Promise<void> turn_away(kj::Own<kj::AsyncIoStream> stream);

 private:
  struct Connection;

  kj::Promise<void> serve_requests(Connection& connection);
  kj::Promise<void> answer(Exchange& exchange, Connection& connection);
  kj::Promise<void> admit_within_share(Exchange& exchange, Connection& connection);
  kj::Promise<void> admit(Exchange& exchange);

  Site site_;
  Commons commons_;
};

}  // namespace ctxvc::http
