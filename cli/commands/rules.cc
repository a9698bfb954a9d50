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

Exit audit(Call& call) {
  const auto make = [&] {
    auto request = call.request(&Store::auditRequest);
    request.setKey(text(call.args["KEY"]));
    return request;
  };
  return call.answer_pages(make, [&](auto page) { print_audit(call.out, page); });
}

void fill(Call& call, wire::FactRequest::Builder request) {
  request.setContext(text(call.args["CONTEXT"]));
  request.setKey(text(call.args["KEY"]));
  request.setSource(text(call.args["--source"]));
  call.fill(request.getOptions());
}

Exit resolve(Call& call) {
  const Arguments& args = call.args;
  if (int{args.has("--accept")} + int{args.has("--reject")} + int{args.has("VALUE")} != 1) {
    refuse("say how to settle it, with one of --accept, --reject or a VALUE");
  }
  auto request = call.store().resolveRequest();
  fill(call, request.getFact());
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
  fill(call, request);
  return call.answer(kj::mv(request));
}

Exit restore(Call& call) {
  const Arguments& args = call.args;
  const bool key_comes_first = args.has("--prefix") && !args.has("--receipt");
  if (key_comes_first ? args.has("KEY") : args.has("KEY") == args.has("--receipt")) {
    refuse("give CONTEXT KEY, CONTEXT --receipt NUMBER, or --prefix PREFIX KEY");
  }
  auto request = call.store().restoreRequest();
  fill(call, request.getFact());
  if (key_comes_first) {
    request.getFact().setContext("");
    request.getFact().setKey(text(args["CONTEXT"]));
  }
  request.setReceipt(args.parsed("--receipt", parse_number<uint64_t>).value_or(0));
  request.setPrefix(text(args["--prefix"]));
  return call.answer(kj::mv(request), [&](wire::Restored::Reader restored) {
    const auto receipts = restored.getReceipts();
    if (receipts.size() == 0) return print_committed(call.out, restored.getCommitted());
    for (const auto receipt : receipts) print_receipt(call.out, receipt);
    if (!args.has("--prefix") && receipts[0].hasPrefix()) {
      tell(fmt::format(
          "that forget was of all under {0}; to restore the others too, add --prefix {0}",
          in_quotes(wire::view(receipts[0].getPrefix()))));
    }
  });
}

Exit forget(Call& call) {
  const Arguments& args = call.args;
  args.exclude("--now", "--after");
  // An unset shell variable must not widen what is forgotten.
  if (args.has("--text") && args["--text"].empty()) refuse("--text is empty");
  if (args.has("--attachment") && args["--attachment"].empty()) refuse("--attachment is empty");
  const bool by_prefix = args.has("--prefix");
  if (by_prefix ? args.has("KEY") : !args.has("CONTEXT"))
    refuse("give either a CONTEXT or --prefix");
  const std::string key = args[by_prefix ? "CONTEXT" : "KEY"];

  if (!by_prefix) call.warn_of_contexts_below("use --prefix to forget there too");
  auto request = call.store().forgetRequest();
  request.setContext(text(by_prefix ? "" : args["CONTEXT"]));
  request.setPrefix(text(args["--prefix"]));
  request.setKey(text(key));
  request.setText(text(args["--text"]));
  request.setAttachment(text(args["--attachment"]));
  request.setAll(key.empty() && !args.has("--text") && !args.has("--attachment"));
  request.setReason(text(args["--reason"]));
  request.setAuthor(text(call.author()));
  if (const auto after = args.parsed("--after", parse_duration))
    request.getAfter().setValue(after->count());
  request.setNow(args.has("--now"));
  request.setDryRun(args.has("--dry-run"));
  request.setInsideWords(args.has("--inside-words"));
  return call.answer(kj::mv(request),
                     [&](auto done) { print_forgotten(call.out, done, args.has("--dry-run")); });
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
      {"audit",
       "CONTEXT [KEY]",
       "Show what was decided and why, erasures and alerts",
       {},
       {"ctxvc audit returns/7 amount"},
       audit},
      {"deprecate",
       "CONTEXT KEY",
       "Hide a fact, and keep it in history",
       write_flags({kSourceFlag, kForceFlag}),
       {"ctxvc deprecate support/42 address"},
       deprecate},
      {"restore",
       "CONTEXT [KEY]",
       "Undo a deprecation, an expiry, or a forget in its grace period",
       write_flags(
           {{"receipt", 0, "NUMBER", "Undo this forget"},
            {"prefix", 0, "PREFIX", "In every context under it; with a KEY, instead of CONTEXT"}}),
       {"ctxvc restore support/42 address", "ctxvc restore support/42 --receipt 57",
        "ctxvc restore users/17/chat --receipt 9 --prefix users/17"},
       restore},
      {"forget",
       "[CONTEXT [KEY]]",
       "Erase a key, a text, an attachment or a whole context from all history",
       {{"text", 0, "TEXT", "Every copy of this text, instead of a key"},
        {"attachment", 0, "ID", "This attachment and the facts derived from it, instead of a key"},
        {"inside-words", 0, "", "Also where it is part of a longer word or number"},
        {"prefix", 0, "PREFIX", "Every context under it, instead of CONTEXT"},
        {"reason", 0, "TEXT", "For the receipt"},
        {"author", 0, "NAME", "For the receipt (default: $CTXVC_AUTHOR, else $USER)"},
        {"after", 0, "DURATION", "How long it can be restored (default: 24h)"},
        {"now", 0, "", "No grace period; return once it is erased"},
        {"dry-run", 0, "", "Only show the reach"}},
       {"ctxvc forget support/42 phone --reason 'asked by the customer'",
        "ctxvc forget --prefix users/17 --text ada@example.com --now",
        "ctxvc forget support/42 --dry-run"},
       forget},
  };
}

}  // namespace ctxvc::cli
