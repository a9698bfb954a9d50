#include "rpc/server/gateway/operations.h"

#include <algorithm>
#include <map>

#include "rpc/wire/text.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::gateway {

std::vector<Operation> list_operations() {
  using enum Power;
  const std::map<std::string, std::string> renamed = {
      {"importMessages", "import"},   {"exportMessages", "export"},    {"setPolicy", "policy/set"},
      {"showPolicy", "policy/show"},  {"createToken", "token/create"}, {"listTokens", "token/list"},
      {"revokeToken", "token/revoke"}};
  const std::vector<std::pair<Power, std::vector<std::string_view>>> powers = {
      {kNone, {"ping"}},
      {kRead,
       {"show", "get", "log", "diff", "export", "ls", "watch", "verify", "policy/show", "validate",
        "review", "audit", "render", "why", "blame", "search", "status", "du"}},
      {kRead, {"inventory", "bundle"}},
      {kRead, {"health", "digest"}},
      {kWrite,
       {"commit", "set", "unset", "append", "import", "merge", "branch", "note", "deprecate"}},
      {kWrite, {"refresh"}},
      {kWrite, {"feedback"}},
      {kOverride, {"rollout"}},
      {kForget, {"forget"}},
      {kOverride, {"revert", "rollback", "resolve", "policy/set", "inherit"}},
      {kCurate, {"tag", "restore", "expire", "drop", "unbundle"}},
      {kStore, {"gc"}}};

  std::vector<Operation> operations;
  for (const auto method : capnp::Schema::from<wire::Store>().getMethods()) {
    Operation operation{wire::copy(method.getProto().getName()), method, kOperator};
    if (operation.name == "mcp") continue;  // Over HTTP it has a path of its own.
    if (renamed.contains(operation.name)) operation.name = renamed.at(operation.name);
    for (const auto& [power, names] : powers) {
      if (std::ranges::count(names, operation.name) > 0) operation.power = power;
    }
    operations.push_back(std::move(operation));
  }
  return operations;
}

}  // namespace ctxvc::gateway
