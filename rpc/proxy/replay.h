#pragma once

#include "rpc/proxy/upstream.h"
#include "rpc/service/call.h"

namespace ctxvc::proxy {

// Serves `replay`. The providers and `upstream` must outlive the handlers.
void add_replay(Handlers& handlers, const Providers& providers, Upstream& upstream);

}  // namespace ctxvc::proxy
