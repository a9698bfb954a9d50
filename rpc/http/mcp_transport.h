#pragma once

#include <capnp/capability.h>

#include "schemas/ctxvc.capnp.h"

namespace ctxvc::gateway {
class Gateway;
}
namespace ctxvc::http {
struct Exchange;
}

// The two ways in which a message arrives. The arguments must outlive the promise.
namespace ctxvc::mcp {

// `POST /mcp`. Every answer is one JSON document, so there are no streams and no sessions.
kj::Promise<void> serve_http(gateway::Gateway& gateway, const http::Exchange& exchange);

// A line that `ctxvc mcp` relays to `store`.
kj::Promise<void> serve_relayed(capnp::Capability::Client store, wire::McpRequest::Reader request,
                                wire::McpResponse::Builder response);

}  // namespace ctxvc::mcp
