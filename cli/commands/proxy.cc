#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"

namespace ctxvc::cli {
namespace {

using wire::view;

Exit proxy(Call& call) {
  const Arguments& args = call.args;
  auto request = call.store().openProxyRequest();
  fill_grant(args, request.getToken().getGrant());
  request.getToken().setTtl(args.parsed("--ttl", parse_lifetime).value_or(0));
  request.setProvider(wire::text(args["PROVIDER"]));
  return call.answer(kj::mv(request), [&](wire::ProxyAccess::Reader access) {
    // Other services often speak both APIs.
    const std::string_view url = view(access.getProviderUrl());
    for (const auto& [sdk, others] :
         {std::pair("OPENAI", "anthropic.com"), {"ANTHROPIC", "openai.com"}}) {
      if (url.find(others) != url.npos) continue;
      call.out.line({fmt::format("export {}_BASE_URL='{}'", sdk, view(access.getBaseUrl()))});
      call.out.line({fmt::format("export {}_API_KEY='{}'", sdk, view(access.getToken()))});
    }
  });
}

}  // namespace

Command proxy_command() {
  return {"proxy",
          "[PROVIDER]",
          "Print a base URL and a key that send an SDK's calls through the proxy",
          {kPrefixFlag,
           {"ttl", 0, "DURATION", "The key expires after this long"},
           {"name", 0, "NAME", "The author of its commits"}},
          {"ctxvc proxy", "ctxvc proxy main --prefix acme --ttl 30d"},
          proxy};
}

}  // namespace ctxvc::cli
