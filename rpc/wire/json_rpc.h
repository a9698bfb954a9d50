#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/json_view.h"
#include "base/json_writer.h"

// The faults of JSON-RPC 2.0, for the daemon's MCP server and the command that relays to it.
namespace ctxvc::json_rpc {

enum class Code {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kHeaderMismatch = -32020,      // MCP's own.
  kUnsupportedVersion = -32022,  // MCP's own.
};

struct Fault {
  Code code;
  std::string message;
  std::string data;  // JSON, or empty.
};

// The id of a message as JSON, or `null` if it has none that an answer could carry.
inline std::string id_of(json::View message) {
  const json::View id = message["id"];
  return std::string(id.is_string() || id.type() == json::Type::kNumber ? id.raw() : "null");
}

inline std::string error_response(std::string_view id, const Fault& fault) {
  json::Object error =
      json::Object().add("code", static_cast<int>(fault.code)).add("message", fault.message);
  error.add_if_any("data", json::Raw{fault.data});
  return json::Object().add("jsonrpc", "2.0").add("id", json::Raw{id}).add("error", error).json();
}

}  // namespace ctxvc::json_rpc
