

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/transfer.h"
#include "cli/output_file.h"
#include "cli/page.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

Exit bundle(Call& call) {
  return save_to_file(call, "a bundle", [&](const WriteBytes& write) {
    Remote ours = own_daemon(call);
    End{ours, call.args["CONTEXT"]}.download({}, false, write);
  });
}

Exit unbundle(Call& call) {
  // The bundle may name the context that `try` is guarding.
  Call::require_main(
      call.args.find("--context").value_or(environment("CTXVC_CONTEXT").value_or("")), "unbundle");
  Remote ours = own_daemon(call);
  std::vector<Taken> all;
  {
    Upload upload({ours, call.args["--context"]}, overrides_in(call.args));
    read_pieces(call.args["FILE"], [&](std::string_view bytes) { upload.add(bytes); });
    all.push_back(upload.finish());
  }
  tell_of_ancestors(all[0], "it needs a bundle of its own");
  return report_taken(call, all);
}

}  // namespace

Command bundle_command() {
  return {"bundle",
          "CONTEXT FILE",
          "Write a context and its history to a file; - is standard output",
          {{"force", 0, "", "Replace the file"}},
          {"ctxvc bundle support/42 42.bundle"},
          bundle};
}

Command unbundle_command() {
  return {"unbundle",
          "FILE",
          "Create or update a context from a bundle; - is standard input",
          override_flags({{"context", 0, "NAME", "Instead of the name in the bundle"}}),
          {"ctxvc unbundle 42.bundle", "ctxvc unbundle 42.bundle --context scratch"},
          unbundle};
}

}  // namespace ctxvc::cli
