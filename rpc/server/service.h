#pragma once

#include <capnp/capability.h>
#include <kj/timer.h>

#include "engine/engine.h"
#include "engine/lifecycle/retention_rule.h"
#include "rpc/server/dispatcher.h"
#include "rpc/server/logger.h"
#include "rpc/server/watchers.h"

namespace ctxvc {

struct ServiceParts {
  Engine& engine;
  Dispatcher& dispatcher;
  Watchers& watchers;
  kj::Timer& timer;
  const Logger& logger;
  std::span<const RetentionRule> retention;
};

// The `Store` of schemas/ctxvc.capnp. The parts must outlive it.
capnp::Capability::Client make_service(ServiceParts parts);

}  // namespace ctxvc
