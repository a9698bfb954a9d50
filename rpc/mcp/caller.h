#pragma once

#include <string>

#include "engine/repository/catalog/access_tokens.h"
#include "rpc/gateway/trace_id.h"

namespace ctxvc::mcp {

// What the operator has decided for a model. Nothing in a message changes it.
struct Caller {
  Grant grant{.name = "mcp", .authority = Authority::kModel};
  std::string context;  // May be empty.
  std::string branch;   // The default context's branch. Empty means main.
  TraceId trace;

  // The context of a tool call that names none.
  std::string default_context() const {
    if (!context.empty()) return context;
    const bool needs_slash = !grant.prefix.empty() && !grant.prefix.ends_with('/');
    return grant.prefix + (needs_slash ? "/memory" : "memory");
  }
};

}  // namespace ctxvc::mcp
