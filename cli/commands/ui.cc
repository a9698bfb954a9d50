#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <kj/io.h>
#include <sys/stat.h>

#include <cstring>

#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::text;

// The result has no character that is special in a URL, in HTML or to a terminal.
std::string percent_encoded(std::string_view name) {
  std::string encoded;
  for (const unsigned char c : name) {
    const bool is_plain = absl::ascii_isalnum(c) || c == '/' || c == '-' || c == '_' || c == '.';
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// Any user can read a process's arguments, so the browser is given a private file that redirects to
// the link.
void open_browser(const std::string& link) {
  const std::string folder =
      environment("XDG_CACHE_HOME").value_or(environment("HOME").value_or("") + "/.cache") +
      "/ctxvc";
  make_private_folders(folder);
  const std::string path = folder + "/open.html";
  const kj::AutoCloseFd file(::open(
      path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const std::string content = fmt::format(
      R"(<!doctype html><meta http-equiv="refresh" content="0;url={0}"><a href="{0}">ctxvc</a>)",
      link);
  if (file.get() < 0 || ::fchmod(file, S_IRUSR | S_IWUSR) != 0 || !write_all(file, content)) {
    const char* reason = std::strerror(errno);
    fail(ErrorCode::kFailed, "can't write {}: {}", path, reason);
  }
  spawn(
      {.words = {environment("BROWSER").value_or("xdg-open"), path}, .detached_log = "/dev/null"});
}

Exit ui(Call& call) {
  const Arguments& args = call.args;
  auto request = call.store().uiRequest();
  fill_grant(args, request.getGrant());
  request.getGrant().setName(text(call.author()));
  request.setTtl(args.parsed("--ttl", parse_lifetime).value_or(0));
  return call.answer(kj::mv(request), [&](wire::Inspector::Reader page) {
    std::string link = wire::copy(page.getUrl());
    if (args.has("CONTEXT")) link += "&context=" + percent_encoded(args["CONTEXT"]);
    if (args.has("REV")) link += "&rev=" + percent_encoded(args["REV"]);
    call.out.line({link});
    call.out.flush();
    tell("the link signs in once, within 10 minutes");
    if (args.has("--no-open")) return;
    try {
      open_browser(link);
    } catch (const Error& error) {
      tell(fmt::format("{}; open the link yourself, or set $BROWSER", error.what()));
    }
  });
}

}  // namespace

Command ui_command() {
  return {
      "ui",
      "[CONTEXT [REV]]",
      "Open the inspector in a browser, signed in",
      {kReadOnlyFlag,
       kPrefixFlag,
       {"ttl", 0, "DURATION", "Sign out after this long (default: 12h)"},
       {"no-open", 0, "", "Only print the link"}},
      {"ctxvc ui", "ctxvc ui support/42 turn:7", "ctxvc ui --prefix acme --read-only --no-open"},
      ui};
}

}  // namespace ctxvc::cli
