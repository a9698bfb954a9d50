#include "cli/output_file.h"

#include <fcntl.h>
#include <kj/io.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/page.h"
#include "cli/system.h"

namespace ctxvc::cli {

namespace {

[[noreturn]] void fail_to_write(const std::string& path) {
  const char* reason = std::strerror(errno);
  refuse("can't write {}: {}", in_quotes(path), reason);
}

}  // namespace

Exit save_to_file(Call& call, std::string_view what,
                  const std::function<void(const WriteBytes&)>& produce) {
  const std::string path = call.args["FILE"];
  const bool is_piped = path == "-";
  if (is_piped && (call.json() || ::isatty(STDOUT_FILENO) == 1)) {
    refuse("{} is not text; name a file, or redirect the output and leave out --json", what);
  }
  struct stat there {};
  if (!is_piped && ::lstat(path.c_str(), &there) == 0 &&
      (!call.args.has("--force") || !S_ISREG(there.st_mode))) {
    refuse("{} exists; choose another name, or replace a plain file with --force", in_quotes(path));
  }
  // Write a private temporary file, and rename it once it is complete.
  std::string draft = path + ".XXXXXX";
  const kj::AutoCloseFd file(is_piped ? ::dup(STDOUT_FILENO) : ::mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) fail_to_write(path);
  KJ_DEFER(if (!is_piped)::unlink(draft.c_str()));
  uint64_t size = 0;
  produce([&](std::string_view bytes) {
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

}  // namespace ctxvc::cli
