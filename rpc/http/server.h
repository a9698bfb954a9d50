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

// Serves HTTP/1: checks each request's origin and token, reads its body, and routes it.
class Server {
 public:
  // `patience` is as in `Commons`.
  Server(Site site, kj::Duration patience)
      : site_(std::move(site)), commons_{site_.timer, patience, site_.database.memory_budget()} {}

  // Resolves when the connection ends. The listener's rules must outlive the promise.
  kj::Promise<void> serve(kj::Own<kj::AsyncIoStream> stream, const ListenerRules& rules);
  // Answers "retry later", whatever the peer asks.
  kj::Promise<void> turn_away(kj::Own<kj::AsyncIoStream> stream);

 private:
  kj::Promise<void> serve_requests(Channel& channel, const ListenerRules& rules);
  kj::Promise<void> answer(Exchange& exchange, const ListenerRules& rules);
  kj::Promise<void> admit(Exchange& exchange);

  Site site_;
  Commons commons_;
};

}  // namespace ctxvc::http
