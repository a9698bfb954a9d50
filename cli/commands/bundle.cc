#include <fcntl.h>
#include <kj/io.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/transfer.h"
#include "cli/page.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

[[noreturn]] void fail_to_write(const std::string& path) {
  const char* reason = std::strerror(errno);
  refuse("can't write {}: {}", in_quotes(path), reason);
}

Exit bundle(Call& call) {
  const std::string path = call.args["FILE"];
  const bool is_piped = path == "-";
  if (is_piped && (call.json() || ::isatty(STDOUT_FILENO) == 1)) {
    refuse("a bundle is not text; name a file, or redirect the output and leave out --json");
  }
  struct stat there {};
  if (!is_piped && ::lstat(path.c_str(), &there) == 0 &&
      (!call.args.has("--force") || !S_ISREG(there.st_mode))) {
    refuse("{} exists; choose another name, or replace a plain file with --force", in_quotes(path));
  }
  Remote ours = own_daemon(call);
  // Write a private temporary file, and rename it once it is complete.
  std::string draft = path + ".XXXXXX";
  const kj::AutoCloseFd file(is_piped ? ::dup(STDOUT_FILENO) : ::mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) fail_to_write(path);
  KJ_DEFER(if (!is_piped)::unlink(draft.c_str()));
  uint64_t size = 0;
  End{ours, call.args["CONTEXT"]}.download({}, false, [&](std::string_view bytes) {
    if (!write_all(file, bytes)) fail_to_write(path);
    size += bytes.size();
  });
  if (is_piped) return Exit::kDone;
  if (::fsync(file) != 0 || ::rename(draft.c_str(), path.c_str()) != 0) fail_to_write(path);
  if (call.json()) {
    call.out.json(json::Object().add("file", path).add("bytes", size).json());
  } else {
    call.out.line({fmt::format("Wrote {} to {}", counted(size, "byte"), path)});
  }
  return Exit::kDone;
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
