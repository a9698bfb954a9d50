#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/json_writer.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/help.h"
#include "cli/print.h"
#include "rpc/wire/error_code.h"

namespace ctxvc::cli {
namespace {

// Explains `command`, or the whole program if it is null.
Exit explain(Call& call, const Command* command) {
  if (call.json()) {
    call.out.json(help_as_json(call.table, command));
  } else if (command != nullptr) {
    print_help(call.out, *command);
  } else {
    print_overview(call.out, call.table);
  }
  return Exit::kDone;
}

Exit help(Call& call) {
  if (call.args.has("--man")) {
    call.args.exclude("--man", "--json");
    call.args.exclude("--man", "COMMAND");
    call.out.verbatim(manual_page(call.table));
    return Exit::kDone;
  }
  const auto name = call.args.find("COMMAND");
  return explain(call, name ? &find_command(call.table, *name) : nullptr);
}

Exit completion(Call& call) {
  const std::string script = completion_script(call.table, call.args["SHELL"]);
  if (call.json()) {
    call.out.json(json::Object().add("script", script).json());
  } else {
    call.out.verbatim(script);
  }
  return Exit::kDone;
}

Table make_table() {
  return {{"Write", write_commands()},
          {"Read", read_commands()},
          {"Prompts", prompt_commands()},
          {"Attachments", attachment_commands()},
          {"Branch and undo", branch_commands()},
          {"Rules", rule_commands()},
          {"Forgetting", forgetting_commands()},
          {"Rollouts", rollout_commands()},
          {"Debug", debugging_commands()},
          {"Health", health_commands()},
          {"Transcripts", transcript_commands()},
          {"Moving a context", moving_commands()},
          {"The store", store_commands()},
          {"This program",
           {call_command(),
            {"help",
             "[COMMAND [ACTION]]",
             "List the commands, or explain one",
             {{"man", 0, "", "Print the man page, in roff"}},
             {"ctxvc help set"},
             help},
            {"completion",
             "SHELL",
             "Print the completion script for bash, zsh or fish",
             {},
             {"source <(ctxvc completion bash)", "ctxvc completion fish | source"},
             completion}}}};
}

Exit dispatch(Call& call) {
  const Command* command = call.args.command();
  if (call.args.has("--version")) {
    call.out.verbatim(call.json() ? "{\"version\":\"" CTXVC_VERSION "\"}\n"
                                  : "ctxvc " CTXVC_VERSION "\n");
    return Exit::kDone;
  }
  if (call.args.has("--help")) return explain(call, command);
  if (command != nullptr) return command->run(call);
  if (call.json()) refuse("COMMAND is missing; 'ctxvc help' lists them");
  explain(call, nullptr);
  return Exit::kInvalid;
}

Exit exit_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalid:
      return Exit::kInvalid;
    case ErrorCode::kNotFound:
      return Exit::kNotFound;
    case ErrorCode::kUnavailable:
    case ErrorCode::kOutcomeUnknown:
      return Exit::kUnavailable;
    default:
      return Exit::kFailed;
  }
}

Exit report_failure(const Error& error, bool as_json, const Table& table, const Command* running) {
  tell(in_command_terms(error.what(), table, running));
  if (as_json) {
    Console out;
    const auto* red = dynamic_cast<const RedState*>(&error);
    json::Object failure = json::Object()
                               .add("code", name_of(wire::to_wire(error.code())))
                               .add("message", error.what());
    if (red != nullptr) failure.add("report", json::Raw{red->report()});
    out.json(json::Object().add("error", failure).json());
    try {
      out.flush();
    } catch (...) {  // Report the first failure, which is already on standard error.
    }
  }
  return exit_for(error.code());
}

Exit run(const std::vector<std::string>& words) {
  // A guess, which is used only if the command line can't be parsed.
  bool as_json = std::ranges::find(words, "--json") < std::ranges::find(words, "--");
  Exit exit = Exit::kDone;
  const Table table = make_table();
  const Command* running = nullptr;
  try {
    const Arguments args(table, words);
    running = args.command();
    as_json = args.has("--json");
    Console out(wants_colour(args.find("--color").value_or("auto")));
    Call call(table, args, out);
    exit = dispatch(call);
    out.flush();
  } catch (const OutputClosed&) {
    return exit;
  } catch (const Error& error) {
    return report_failure(error, as_json, table, running);
  } catch (const std::exception& error) {
    return report_failure(Error(ErrorCode::kFailed, error.what()), as_json, table, running);
  }
  return exit;
}

// If a standard descriptor is closed, the socket could take its number and be sent our output. So
// /dev/null is opened there in the wrong direction, which makes I/O fail as if it were closed.
void occupy_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) >= 0) continue;
    ::open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace
}  // namespace ctxvc::cli

int main(int argc, char** argv) {
  ctxvc::cli::occupy_standard_descriptors();
  std::signal(SIGPIPE, SIG_IGN);
  return static_cast<int>(ctxvc::cli::run({argv + 1, argv + argc}));
}
