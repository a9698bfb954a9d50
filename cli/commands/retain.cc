#include "base/age.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

void print(Console& out, wire::Retained::Reader result) {
  const bool planned = result.getDryRun();
  std::vector<Line> rows;
  for (const auto context : result.getContexts()) {
    Line& row = rows.emplace_back(Line{wire::copy(context.getName())});
    switch (context.getAction()) {
      case wire::Retained::Action::DROPPED:
        row.emplace_back("drop", Style::kRed);
        break;
      case wire::Retained::Action::TRIMMED:
        row.emplace_back("trim " + counted(context.getCommitsRemoved(), "commit"));
        break;
      case wire::Retained::Action::SPARED:
        row.emplace_back("spare: " + wire::copy(context.getReason()), Style::kDim);
    }
  }
  out.table(rows);
  out.line({fmt::format("{} {}, and {} {} from {}", planned ? "Would drop" : "Dropped",
                        counted(result.getContextsDropped(), "context"),
                        planned ? "trim" : "trimmed", counted(result.getCommitsRemoved(), "commit"),
                        counted(result.getContextsTrimmed(), "context"))});
}

int64_t parse_rule_age(std::string_view text) {
  parse_age(text);
  return parse_lifetime(text);
}

Exit retain(Call& call) {
  Call::require_main(environment("CTXVC_CONTEXT").value_or(""), "retain");
  auto request = call.store().retainRequest();
  request.setPrefix(wire::text(call.args["PREFIX"]));
  request.setDropIdle(call.args.parsed("--drop-idle", parse_rule_age).value_or(0));
  request.setTrimAfter(call.args.parsed("--trim-after", parse_rule_age).value_or(0));
  request.setDryRun(call.args.has("--dry-run"));
  return call.answer(kj::mv(request),
                     [&](wire::Retained::Reader result) { print(call.out, result); });
}

}  // namespace

Command retain_command() {
  return {"retain",
          "[PREFIX]",
          "Drop idle contexts and trim old history; with no prefix, by the configured rules",
          {{"drop-idle", 0, "DURATION", "Drop contexts that have gone unwritten for this long"},
           {"trim-after", 0, "DURATION", "Remove older history; branches and tags stay whole"},
           {"dry-run", 0, "", "Only say what would go"}},
          {"ctxvc retain support --drop-idle 90d --trim-after 30d --dry-run", "ctxvc retain"},
          retain};
}

}  // namespace ctxvc::cli
