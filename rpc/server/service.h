#pragma once

#include <capnp/capability.h>
#include <kj/timer.h>

#include "engine/engine.h"
#include "rpc/server/dispatcher.h"
#include "rpc/server/logger.h"
#include "rpc/server/monitoring/monitor.h"
#include "rpc/server/watchers.h"
#include "web/client.h"

namespace ctxvc {

struct Config;

struct ServiceParts {
  Engine& engine;
  Dispatcher& dispatcher;
  Watchers& watchers;
  kj::Timer& timer;
  const Logger& logger;
  const Config& config;
  Monitor& monitor;
  web::Client& web;
};

// The `Store` of schemas/ctxvc.capnp.
struct ServedStore {
  capnp::Capability::Client client;
  // Gives the same one, whose calls are logged under a trace id.
  std::function<capnp::Capability::Client(const TraceId&)> traced;
};

// Serves the web page, and returns a link that signs in with a token. Throws `Error`.
using LinkToPage = std::function<std::string(std::string token)>;

// The parts must outlive it.
ServedStore make_service(ServiceParts parts, LinkToPage link_to_page);

// A `Store` that answers every call with `unavailable`, for connections past the limit.
capnp::Capability::Client make_overloaded_service();

}  // namespace ctxvc
