#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

using wire::text;

void print_refs(Page& page, wire::Refs::Reader refs, const std::string& margin = {}) {
  std::vector<Line> rows;
  for (const auto list : {refs.getBranches(), refs.getTags()}) {
    for (const auto ref : list) {
      rows.push_back({{wire::copy(ref.getName()), Style::kGreen},
                      short_id(ref.getCommit()),
                      fmt::format("turn {}", ref.getTurn()),
                      {expiry_text(ref.getExpiresAt()), Style::kDim}});
    }
  }
  page.table(rows, margin);
}

template <auto kMethod>
Exit manage_refs(Call& call) {
  const Arguments& args = call.args;
  if (!args.has("NAME")) {
    if (args.has("--delete") || args.has("--ttl")) {
      refuse("NAME is missing; usage: {}", usage_of(*args.command()));
    }
    return call.answer_pages([&] { return call.request(kMethod); },
                             [&](wire::Refs::Reader refs) { print_refs(call.out, refs); });
  }
  args.exclude("--delete", "REV");
  args.exclude("--delete", "--ttl");
  const bool deleting = args.has("--delete");
  auto request = call.request(kMethod);
  request.setName(text(args["NAME"]));
  request.setDelete(deleting);
  call.fill(request.getAbout());
  if (!deleting) request.setRev(text(call.revision()));
  request.setTtl(args.parsed("--ttl", parse_lifetime).value_or(0));
  return call.answer(kj::mv(request), [&](wire::Refs::Reader refs) {
    print_refs(call.out, refs, deleting ? "Deleted " : "Created ");
  });
}

template <auto kMethod>
Exit apply_revision(Call& call) {
  auto request = call.request(kMethod);
  request.setRev(text(call.args["REV"]));
  request.setStrategy(strategy_in(call.args));
  call.fill(request.getOptions());
  return call.answer(kj::mv(request));
}

}  // namespace

std::vector<Command> branch_commands() {
  const Flag remove = {"delete", 'd', "", "Delete it"};
  return {
      {"branch",
       "CONTEXT [NAME [REV]]",
       "List, create or delete branches",
       {remove,
        {"ttl", 0, "DURATION", "Delete it this long after the last write to it"},
        kSubjectFlag,
        kTenantFlag},
       {"ctxvc branch support/42", "ctxvc branch support/42 retry turn:3 --ttl 24h",
        "ctxvc branch support/42 retry --delete"},
       manage_refs<&Store::branchRequest>},
      {"tag",
       "CONTEXT [NAME [REV]]",
       "List, create or delete tags",
       {remove, kSubjectFlag, kTenantFlag},
       {"ctxvc tag support/42 before-refund"},
       manage_refs<&Store::tagRequest>},
      {"merge",
       "CONTEXT REV",
       "Merge a revision into a branch",
       write_flags({kStrategyFlag}),
       {"ctxvc merge support/42 retry", "ctxvc merge support/42 main -b retry --strategy theirs"},
       apply_revision<&Store::mergeRequest>},
      {"revert",
       "CONTEXT REV",
       "Undo one commit with a new one",
       write_flags({kStrategyFlag}),
       {"ctxvc revert support/42 3f2a91c0"},
       apply_revision<&Store::revertRequest>},
      {"rollback",
       "CONTEXT REV",
       "Return to a revision's state with a new commit",
       write_flags(),
       {"ctxvc rollback support/42 turn:16"},
       apply_revision<&Store::rollbackRequest>},
      try_command(),
  };
}

}  // namespace ctxvc::cli
