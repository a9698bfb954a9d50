#include "rpc/http/mcp_transport.h"

#include <kj/compat/url.h>

#include "engine/context/writing/source.h"
#include "rpc/http/exchange.h"
#include "rpc/mcp/protocol.h"
#include "rpc/service/handlers/convert.h"

namespace ctxvc::mcp {
namespace {

// A token's authority is only a ceiling. To give a model more authority than `model`, the operator
// puts it in the URL, which the model can't change.
Caller caller_of(const http::Exchange& exchange) {
  Caller caller{.trace = exchange.trace()};
  const Authority ceiling = exchange.grant ? exchange.grant->authority : Authority::kUser;
  if (exchange.grant) caller.grant = *exchange.grant;
  caller.grant.authority = std::min(ceiling, Authority::kModel);

  const auto parsed =
      kj::Url::tryParse(kj::str("/?", std::string(exchange.query).c_str()), kj::Url::HTTP_REQUEST);
  if (parsed == nullptr) refuse("the URL's query can't be read; percent-encode its values");
  for (const auto& parameter : KJ_ASSERT_NONNULL(parsed).query) {
    const std::string name = parameter.name.cStr();
    const std::string value(parameter.value.begin(), parameter.value.size());
    if (name == "context") {
      caller.context = value;
    } else if (name == "branch") {
      caller.branch = value;
    } else if (name != "authority") {
      refuse("/mcp has no parameter {}; it takes context, branch and authority", in_quotes(name));
    } else if (const auto authority = authority_in(value); !authority) {
      refuse("{} is not an authority; use user, api, model or web", in_quotes(value));
    } else if (*authority > ceiling) {
      fail(ErrorCode::kDenied, "the token allows at most the authority `{}`", name_of(ceiling));
    } else {
      caller.grant.authority = *authority;
    }
    // An empty value may come from an unset variable. Using the default instead could mix two
    // users' memories.
    if (value.empty()) refuse("the parameter {} is empty; give it a value, or leave it out", name);
  }
  return caller;
}

Caller caller_of(wire::McpRequest::Reader request) {
  const auto wanted = request.getGrant();
  Caller caller{.context = wire::copy(request.getContext()),
                .branch = wire::copy(request.getBranch())};
  Grant& grant = caller.grant;
  if (wanted.getName().size() > 0) grant.name = wire::copy(wanted.getName());
  grant.prefix = wire::copy(wanted.getPrefix());
  grant.read_only = wanted.getReadOnly();
  grant.authority = handlers::authority_from(wanted.getAuthority()).value_or(grant.authority);
  grant.no_main = wanted.getNoMain();
  return caller;
}

}  // namespace

kj::Promise<void> serve_http(gateway::Gateway& gateway, const http::Exchange& exchange) {
  const Headers headers{exchange.header("MCP-Protocol-Version"), exchange.header("Mcp-Method"),
                        exchange.header("Mcp-Name")};
  try {
    return respond(gateway, caller_of(exchange), exchange.body, headers)
        .then([&exchange](Response response) {
          if (response.json.empty()) {
            return exchange.send(response.http_status, exchange.headers_for("text/plain"), "");
          }
          return exchange.send_json(response.http_status, std::move(response.json));
        });
  } catch (const Error& error) {
    return exchange.send(gateway::Answer::of(error));
  }
}

kj::Promise<void> serve_relayed(capnp::Capability::Client store, MemoryBudget& budget,
                                wire::McpRequest::Reader request,
                                wire::McpResponse::Builder response) {
  // Made for each message, because a service that kept a gateway to itself would never be freed.
  auto gateway = kj::heap<gateway::Gateway>(kj::mv(store), budget);
  auto answered = respond(*gateway, caller_of(request), wire::view(request.getMessage()), {});
  return answered.attach(kj::mv(gateway)).then([response](const Response& answer) mutable {
    response.setMessage(wire::text(answer.json));
  });
}

}  // namespace ctxvc::mcp
