#pragma once

#include <capnp/capability.h>

#include "base/memory_budget.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::gateway {
class Gateway;
}
namespace ctxvc::http {
struct Exchange;
}

// The two transports of MCP messages. The arguments must outlive the returned promise.
namespace ctxvc::mcp {

// `POST /mcp`. Every answer is one JSON document, so there are no streams and no sessions.
kj::Promise<void> serve_http(gateway::Gateway& gateway, const http::Exchange& exchange);

// Serves one line that `ctxvc mcp` has relayed over RPC.
kj::Promise<void> serve_relayed(capnp::Capability::Client store, MemoryBudget& budget,
                                wire::McpRequest::Reader request,
                                wire::McpResponse::Builder response);

}  // namespace ctxvc::mcp
