#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rpc/gateway/gateway.h"
#include "rpc/mcp/caller.h"

// The Model Context Protocol, in the revision with a handshake and in the one without. Nothing is
// kept between messages in either, so a client doesn't notice a restart.
namespace ctxvc::mcp {

// The HTTP headers that repeat parts of a message, for proxies. Each is empty if it is absent.
struct Headers {
  std::string_view version;
  std::string_view method;
  std::string_view name;
};

struct Response {
  std::string json;  // One line. Empty if the message calls for no answer.
  unsigned http_status = 200;
};

// Answers one message or one batch, whatever bytes it holds. A batch's messages run in order, and
// one that fails doesn't stop the rest. `gateway` must outlive the promise.
kj::Promise<Response> respond(gateway::Gateway& gateway, const Caller& caller,
                              std::string_view message, const std::optional<Headers>& headers);

}  // namespace ctxvc::mcp
