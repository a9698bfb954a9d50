#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

using wire::copy;
using wire::text;

Line row_of(wire::Grant::Reader grant) {
  return {{copy(grant.getId()), Style::kYellow},
          copy(grant.getName()),
          grant.getPrefix().size() == 0 ? "all contexts" : "under " + copy(grant.getPrefix()),
          grant.getReadOnly() ? "reads"
          : grant.getNoMain() ? "writes, not to main"
                              : "writes",
          "as " + name_of(grant.getAuthority()) + (grant.getNoProxy() ? ", no proxy" : ""),
          {expiry_text(grant.getExpiresAt()), Style::kDim}};
}

Exit create(Call& call) {
  const Arguments& args = call.args;
  auto request = call.store().createTokenRequest();
  auto grant = request.getGrant();
  fill_grant(args, grant);
  grant.setNoProxy(args.has("--no-proxy"));
  grant.setAuthority(
      args.parsed("--authority", parse_enum<wire::Authority>).value_or(wire::Authority::UNSET));
  request.setTtl(args.parsed("--ttl", parse_lifetime).value_or(0));
  return call.answer(kj::mv(request), [&](wire::NewToken::Reader made) {
    tell(fmt::format("created the token {}; this is the only time that it is shown",
                     wire::view(made.getGrant().getId())));
    call.out.line({copy(made.getToken())});
  });
}

Exit token(Call& call) {
  const std::string action = call.args.action({"create", "list", "revoke"});
  if (call.args.has("ID") != (action == "revoke"))
    refuse("`token revoke` takes an ID, and no other action does");
  if (action == "create") return create(call);
  call.args.exclude_from_action(call.args.command()->flags);
  if (action == "list") {
    return call.answer(call.store().listTokensRequest(), [&](wire::Grants::Reader list) {
      std::vector<Line> rows;
      for (const auto grant : list.getTokens()) rows.push_back(row_of(grant));
      if (rows.empty()) tell("there is no token; `ctxvc token create` makes one");
      call.out.table(rows);
    });
  }
  auto request = call.store().revokeTokenRequest();
  request.setId(text(call.args["ID"]));
  return call.answer(kj::mv(request), [&](wire::Grant::Reader grant) {
    call.out.line({"Revoked ", copy(grant.getName())});
  });
}

}  // namespace

Command token_command() {
  return {"token",
          "ACTION [ID]",
          "Manage tokens for HTTP over TCP; ACTION is create, list or revoke",
          {kPrefixFlag,
           kReadOnlyFlag,
           {"authority", 0, "AUTHORITY", "The highest that it may claim: user, api, model or web"},
           kNoMainFlag,
           {"no-proxy", 0, "", "No calls to providers, through the proxy or by replay"},
           {"ttl", 0, "DURATION", "Expire after this long"},
           {"name", 0, "NAME", "The author of its commits"}},
          {"ctxvc token create --prefix acme --authority model --name support-bot --ttl 30d",
           "ctxvc token list", "ctxvc token revoke 3f2a91c04be7"},
          token};
}

}  // namespace ctxvc::cli
