#include "cli/reply_check.h"

#include <kj/io.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "base/text.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

int run_on(const std::string& command, const std::string& input,
           std::vector<std::string> variables) {
  const kj::AutoCloseFd file(::memfd_create("reply", MFD_CLOEXEC));
  if (file.get() < 0 || !write_all(file, input) || ::lseek(file, 0, SEEK_SET) != 0)
    fail(ErrorCode::kFailed, "can't pass the reply to the command: {}", std::strerror(errno));
  return supervise({.words = {"sh", "-c", command},
                    .variables = std::move(variables),
                    .output_to_stderr = true,
                    .input = file.get()});
}

}  // namespace

Flags ReplyCheck::flags() {
  return {
      {"contains", 0, "TEXT", "Check that the new reply has this; may be repeated"},
      {"lacks", 0, "TEXT", "Check that it doesn't have this; may be repeated"},
      {"schema", 0, "FILE", "Check that it is JSON that meets this JSON Schema"},
      {"check", 0, "SCRIPT", "Check that this shell command, given it on standard input, exits 0"}};
}

ReplyCheck::ReplyCheck(const Arguments& args)
    : contains_(args.all("--contains")),
      lacks_(args.all("--lacks")),
      command_(args.find("--check")) {
  if (std::ranges::count(contains_, "") + std::ranges::count(lacks_, "") > 0)
    refuse("the text of a check is empty, so it would check nothing");
  if (const auto path = args.find("--schema"))
    schema_.emplace(without_bom(read_input(*path, limits::kValueBytesMax)), input_name(*path));
}

std::optional<std::string> ReplyCheck::failure(const std::string& reply,
                                               std::vector<std::string> variables) const {
  for (const std::string& text : contains_) {
    if (reply.find(text) == std::string::npos) return "it lacks " + in_quotes(text);
  }
  for (const std::string& text : lacks_) {
    if (reply.find(text) != std::string::npos) return "it has " + in_quotes(text);
  }
  if (auto violation = schema_ ? schema_->violation(reply) : std::nullopt) return violation;
  const int status = command_ ? run_on(*command_, reply, std::move(variables)) : 0;
  // These are the shell's codes for a command that it could not start.
  if (WIFEXITED(status) && (WEXITSTATUS(status) == 126 || WEXITSTATUS(status) == 127))
    fail(ErrorCode::kFailed, "the command of --check could not be run");
  return status == 0 ? std::nullopt : std::optional("the command " + describe_exit(status));
}

}  // namespace ctxvc::cli
