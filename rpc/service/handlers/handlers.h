#pragma once

#include "rpc/service/call.h"

namespace ctxvc::handlers {

// Each file in this folder has the handlers of some operations, and ends with one of these
// functions.
void add_reads(Handlers& handlers);
void add_writes(Handlers& handlers);
void add_prompts(Handlers& handlers);
void add_rules(Handlers& handlers);
void add_forgetting(Handlers& handlers);
void add_subjects(Handlers& handlers);
void add_attachments(Handlers& handlers);
void add_debugging(Handlers& handlers);
void add_finding(Handlers& handlers);
void add_store(Handlers& handlers);
void add_moving(Handlers& handlers);
void add_tokens(Handlers& handlers);
void add_checkpoints(Handlers& handlers);
void add_calls(Handlers& handlers);

// All handlers except the modules' own, and those that the listeners add, such as `mcp` and `ui`.
inline Handlers core_handlers() {
  Handlers handlers;
  for (const auto add : {add_reads, add_writes, add_prompts, add_rules, add_forgetting,
                         add_subjects, add_attachments, add_debugging, add_finding, add_store,
                         add_moving, add_tokens, add_checkpoints, add_calls}) {
    add(handlers);
  }
  return handlers;
}

// Serves `ui`. `link_to_page` serves the web page, and returns a link that signs in with a token.
// It may throw `Error`.
void add_ui(Handlers& handlers, std::function<std::string(std::string token)> link_to_page);

// Serves `proxy`. `open` serves the proxy, and fills in a provider's URLs. It may throw `Error`.
using OpenProxy = std::function<void(std::string_view provider, wire::ProxyAccess::Builder)>;
void add_open_proxy(Handlers& handlers, OpenProxy open);

}  // namespace ctxvc::handlers
