#include <algorithm>

#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "rpc/wire/json_form.h"
#include "rpc/wire/operations.h"

namespace ctxvc::cli {

namespace {

Exit call_operation(Call& call) {
  const std::vector<wire::Operation> operations = wire::list_operations();
  const auto operation =
      std::ranges::find(operations, call.args["OPERATION"], &wire::Operation::name);
  if (operation == operations.end()) {
    std::vector<std::string_view> names(operations.size());
    std::ranges::transform(operations, names.begin(), &wire::Operation::name);
    refuse("there is no operation {}; {}", in_quotes(call.args["OPERATION"]),
           suggest(call.args["OPERATION"], names));
  }
  const capnp::InterfaceSchema::Method method = operation->method;
  auto untyped =
      call.store().typelessRequest(capnp::typeId<wire::Store>(), method.getOrdinal(), nullptr);
  wire::from_json(call.args.find("JSON").value_or("{}"), "the request",
                  untyped.initAs<capnp::DynamicStruct>(method.getParamType()));
  // Any struct can be sent as one that has no members.
  const auto members = untyped.getAs<wire::Nothing>();
  const auto reply = call.client().send(capnp::Request<wire::Nothing, wire::Outcome<>>(
      members, capnp::RequestHook::from(kj::mv(untyped))));
  if (reply.conflicted()) return call.present(reply.conflict());
  const capnp::StructSchema result =
      method.getResultType().getFieldByName("ok").getType().asStruct();
  call.out.json(wire::to_json(reply.result().getAs<capnp::DynamicStruct>(result)));
  return Exit::kDone;
}

}  // namespace

Command call_command() {
  return {"call",
          "OPERATION [JSON]",
          "Call any operation with its JSON request, and print one page of the answer",
          {},
          {R"(ctxvc call show '{"context": "support/42", "parts": true}')"},
          call_operation};
}

}  // namespace ctxvc::cli
