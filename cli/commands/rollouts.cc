#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

using wire::text;
using Arm = wire::Rollout::Arm::Reader;
using Kind = wire::FeedbackRequest::Kind;

std::string share(uint64_t part, uint64_t whole) {
  if (whole == 0) return "-";
  return fmt::format("{} of {} ({:.1f}%)", part, whole,
                     100.0 * static_cast<double>(part) / static_cast<double>(whole));
}

void print_arms(Page& page, wire::Rollout::Reader rollout) {
  page.line({{link_text(rollout.getLink()), Style::kBold}});
  if (rollout.getSince() != 0)
    page.line({{"counted since " + time_text(rollout.getSince()), Style::kDim}});
  const auto row = [&](const char* name, std::string (*cell)(Arm)) -> Line {
    return {name, cell(rollout.getStable()), cell(rollout.getCanary())};
  };
  page.table(
      {{"", {"stable", Style::kBold}, {"canary", Style::kBold}},
       row("commits accepted",
           [](Arm arm) {
             return share(arm.getCommitsAccepted(),
                          arm.getCommitsAccepted() + arm.getCommitsRefused());
           }),
       row("validations red", [](Arm arm) { return share(arm.getRed(), arm.getValidations()); }),
       row("successes", [](Arm arm) {
         return share(arm.getSuccesses(), arm.getSuccesses() + arm.getFailures());
       })});
  if (rollout.getLink().getShadow())
    page.line({"prompts that differ: " + share(rollout.getDifferences(), rollout.getShadowed())});
}

Exit rollout(Call& call) {
  call.args.exclude("--promote", "--withdraw");
  auto request = call.request(&Store::rolloutRequest);
  request.setFrom(text(call.args["FROM"]));
  if (call.args.has("--promote")) request.setAction(wire::RolloutRequest::Action::PROMOTE);
  if (call.args.has("--withdraw")) request.setAction(wire::RolloutRequest::Action::WITHDRAW);
  call.fill(request.getOptions());
  return call.answer(kj::mv(request), [&](wire::Rollout::Reader result) {
    if (result.hasLink()) print_arms(call.out, result);
    if (result.hasCommitted()) print_committed(call.out, result.getCommitted());
  });
}

bool is_kind(std::string_view word) {
  try {
    parse_enum<Kind>(word);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Exit feedback(Call& call) {
  // Positionals are filled from the left. So without a REV, KIND arrives as "REV" and TEXT as
  // "KIND".
  const Arguments& args = call.args;
  if (!args.has("REV")) refuse("KIND is missing; usage: {}", usage_of(*args.command()));
  const bool has_rev = args.has("TEXT") || (args.has("KIND") && !is_kind(args["REV"]));
  const Kind kind = parse_enum<Kind>(args[has_rev ? "KIND" : "REV"]);
  auto request = call.request(&Store::feedbackRequest);
  request.setKind(kind);
  call.fill(request.getAbout());
  request.setRev(text(has_rev ? args["REV"] : Call::ambient_branch(args["CONTEXT"])));
  request.setText(text(args[has_rev ? "TEXT" : "KIND"]));
  request.setKey(text(args["--key"]));
  request.setAuthor(text(call.author()));
  request.setRequestId(text(args["--request-id"]));
  return call.answer(kj::mv(request), [&](wire::Notes::Reader notes) {
    call.out.line({"Added feedback to ", short_id(notes.getCommit())});
  });
}

}  // namespace

std::vector<Command> rollout_commands() {
  Flags feedback_flags = write_flags_named({"author", "request-id", "subject", "tenant"});
  feedback_flags.push_back({"key", 0, "KEY", "The fact that was wrong"});
  return {
      {"rollout",
       "CONTEXT [FROM]",
       "Compare a canary with the stable revision, or end its rollout",
       write_flags({{"promote", 0, "", "Give the canary to every child"},
                    {"withdraw", 0, "", "Give it to none"}}),
       {"ctxvc rollout config/prod", "ctxvc rollout config/prod knowledge/returns --promote"},
       rollout},
      {"feedback",
       "CONTEXT [REV] KIND [TEXT]",
       "Report on a reply: success, failure, wrong_fact, missed_step or wrong_tone",
       feedback_flags,
       {"ctxvc feedback support/42 success",
        "ctxvc feedback support/42 turn:3 wrong_fact 'It is 30 days' --key window_days"},
       feedback},
  };
}

}  // namespace ctxvc::cli
