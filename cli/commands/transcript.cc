#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/export_all.h"
#include "cli/commands/follow.h"
#include "cli/commands/importer.h"

namespace ctxvc::cli {
namespace {

using wire::text;

Exit import_files(Call& call) {
  const std::vector<std::string> paths = call.args.all("FILE");
  call.args.exclude("--follow", "--context");
  if (call.args.has("--follow")) return follow(call, paths);
  if (paths.size() > 1 && call.args.has("--context")) {
    refuse("--context names one conversation, so it takes one file; use --prefix instead");
  }
  uint64_t bytes_total = 0;
  for (const std::string& path : paths) bytes_total += Importer::size_of(path);
  call.store();
  Importer importer(call, call.args["--prefix"], bytes_total);
  for (const std::string& path : paths) {
    try {
      importer.read(path);
    } catch (const Error& error) {
      if (paths.size() == 1 || error.code() != ErrorCode::kInvalid) throw;
      importer.on_problem({1, error.what(), true});
    }
  }
  const Exit exit = importer.finish();
  importer.print_totals();
  return exit;
}

Exit export_messages(Call& call) {
  if (call.args.has("--subject") || call.args.has("--prefix")) return export_all(call);
  if (!call.args.has("CONTEXT")) refuse("give a CONTEXT, --subject or --prefix");
  if (call.args.has("--to"))
    refuse("--to goes with --subject or --prefix; for one context, use `checkout`");
  call.out.json(Call::joined(call.all_pages([&] {
    auto request = call.request(&Store::exportMessagesRequest);
    request.setRev(text(call.revision()));
    return request;
  })));
  return Exit::kDone;
}

}  // namespace

std::vector<Command> transcript_commands() {
  Flags import_flags = write_flags_named({"author", "subject", "tenant"});
  import_flags.push_back({"context", 0, "NAME", "The context for a file of one conversation"});
  import_flags.push_back({"prefix", 0, "PREFIX", "Put this in front of each context's name"});
  import_flags.push_back({"follow", 0, "", "Keep importing what the files, or the folders, gain"});
  return {
      {"import",
       "FILE...",
       "Import transcripts, a commit for each message; FILE may be -",
       import_flags,
       {"ctxvc import logs/*.jsonl --prefix archive",
        "ctxvc import session.jsonl --context bug/117",
        "ctxvc import --follow ~/.claude/projects --prefix claude"},
       import_files},
      {"export",
       "[CONTEXT [REV]]",
       "Print a context's messages as JSON, or all that is held on a person or under a prefix",
       {{"subject", 0, "ID", "All that is held on this person, instead of CONTEXT"},
        {"prefix", 0, "PREFIX", "All that is held under it, or only that part of the person's"},
        kTenantFlag,
        {"to", 0, "DIR", "With either: write readable files and attachments to this new folder"}},
       {"ctxvc export support/42 turn:3 > first-turns.json",
        "ctxvc export --subject 17 --to for-17"},
       export_messages},
      hook_command(),
  };
}

}  // namespace ctxvc::cli
