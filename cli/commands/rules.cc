#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"
#include "cli/print_rules.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::text;

template <typename Method>
auto request_at(Call& call, Method method, std::string_view argument = "REV") {
  auto request = call.request(method);
  request.setRev(text(call.revision(argument)));
  return request;
}

Exit set_policy(Call& call) {
  const auto path = call.args.find("FILE");
  if (!path) refuse("FILE is missing; usage: ctxvc policy set CONTEXT FILE");
  const std::string yaml = read_input(*path, limits::kValueBytesMax);
  if (without_bom(yaml).find_first_not_of(" \t\r\n") == std::string::npos) {
    tell(fmt::format("warning: {} is empty, which is a policy with no rules", input_name(*path)));
  }
  auto request = call.request(&Store::setPolicyRequest);
  request.setPolicy(text(yaml));
  request.setName(text(input_name(*path)));
  call.fill(request.getOptions());
  return call.answer(kj::mv(request));
}

Exit policy(Call& call) {
  const std::string action = call.args.action({"set", "show", "schema"});
  if (action == "set") return set_policy(call);
  call.args.exclude_from_action(write_flags());
  const auto reply = call.client().send(request_at(call, &Store::showPolicyRequest, "FILE"));
  if (action == "schema") {
    const std::string_view schema = wire::view(reply.result().getSchema());
    if (schema.empty()) refuse("the policy no longer parses; `ctxvc validate` says why");
    if (call.json()) call.out.json(json::minify(schema));
    if (!call.json()) print_lines(call.out, json::indent(schema));
    return Exit::kDone;
  }
  return call.present(reply, [&](wire::Policy::Reader shown) {
    if (shown.getPolicy().size() == 0) return tell("this context has no policy");
    print_lines(call.out, wire::view(shown.getPolicy()));
  });
}

Exit validate(Call& call) {
  const auto reply = call.client().send(request_at(call, &Store::validateRequest));
  call.present(reply, [&](auto validation) { print_validation(call.out, validation); });
  using Status = wire::Validation::Status;
  const Status worst_allowed = call.args.has("--strict") ? Status::GREEN : Status::YELLOW;
  return reply.result().getStatus() > worst_allowed ? Exit::kInvalid : Exit::kDone;
}

Exit review(Call& call) {
  return call.answer_pages([&] { return request_at(call, &Store::reviewRequest); },
                           [&](auto page) { print_review(call.out, page); });
}

Exit resolve(Call& call) {
  const Arguments& args = call.args;
  if (int{args.has("--accept")} + int{args.has("--reject")} + int{args.has("VALUE")} != 1) {
    refuse("say how to settle it, with one of --accept, --reject or a VALUE");
  }
  auto request = call.store().resolveRequest();
  call.fill(request.getFact());
  using Choice = wire::ResolveRequest::Choice;
  if (args.has("VALUE")) {
    request.setValue(text(value_in(args)));
  } else {
    request.setChoice(args.has("--accept") ? Choice::ACCEPT : Choice::REJECT);
  }
  return call.answer(kj::mv(request));
}

Exit deprecate(Call& call) {
  auto request = call.store().deprecateRequest();
  call.fill(wire::FactRequest::Builder(request));
  return call.answer(kj::mv(request));
}

}  // namespace

std::vector<Command> rule_commands() {
  return {
      {"policy",
       "ACTION CONTEXT [FILE|REV]",
       "Manage a context's rules; ACTION is set (from FILE), show or schema (at REV)",
       write_flags(),
       {"ctxvc policy set returns/7 examples/returns-desk.policy.yaml",
        "ctxvc policy show returns/7 turn:3", "ctxvc policy schema returns/7"},
       policy},
      {"validate",
       "CONTEXT [REV]",
       "Judge a state green, yellow or red; exit 2 on red",
       {{"strict", 0, "", "Exit 2 on yellow too"}},
       {"ctxvc validate returns/7"},
       validate},
      {"review",
       "CONTEXT [REV]",
       "List what waits for a person",
       {},
       {"ctxvc review returns/7"},
       review},
      {"resolve",
       "CONTEXT KEY [VALUE]",
       "Settle a disputed or doubtful fact",
       write_flags({{"accept", 0, "", "Take the value that waits; with none, confirm the fact"},
                    {"reject", 0, "", "Drop the value that waits; with none, deprecate the fact"},
                    kJsonValueFlag,
                    {"source", 0, "SOURCE", "Of VALUE (default: user:review)"}}),
       {"ctxvc resolve returns/7 amount --accept",
        "ctxvc resolve returns/7 amount 120 --json-value"},
       resolve},
      {"deprecate",
       "CONTEXT KEY",
       "Hide a fact, and keep it in history",
       write_flags({kSourceFlag, kForceFlag}),
       {"ctxvc deprecate support/42 address"},
       deprecate},
  };
}

}  // namespace ctxvc::cli
