#include <limits>

#include "base/text.h"
#include "base/time.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/daemon.h"
#include "cli/print.h"
#include "cli/print_rules.h"

namespace ctxvc::cli {
namespace {

using namespace std::chrono_literals;
using wire::text;

// Short, so that a watch whose reader has gone ends soon.
constexpr Duration kPollWait = 2s;
constexpr auto kWatchRestartWaitMax = 30s;

// The first poll has no cursor and returns at once, so that a cursor exists before any restart.
Reply<wire::Events> poll(Call& call, const std::string& cursor) {
  auto request = call.client().store().watchRequest();
  request.setContext(text(call.args["CONTEXT"]));
  request.setBranch(text(call.revision("--branch")));
  if (cursor.empty()) {
    request.setSince(text(call.args["--since"]));
  } else {
    request.setCursor(text(cursor));
    request.setWait(kPollWait.count());
  }
  return call.client().send(kj::mv(request));
}

Reply<wire::Events> poll_across_restart(Call& call, const std::string& cursor) {
  for (RestartWait wait(kWatchRestartWaitMax);;) {
    try {
      return poll(call, cursor);
    } catch (const Error& error) {
      const bool is_gone =
          error.code() == ErrorCode::kUnavailable || error.code() == ErrorCode::kOutcomeUnknown;
      if (!is_gone || !wait.pause()) throw;
    }
  }
}

void print_event(Call& call, wire::Events::Event::Reader event) {
  if (call.json()) {
    // This escapes U+2028 and the like, at which some readers end a line.
    call.out.json(printable_json(wire::to_json(event)));
  } else if (event.getEvent() == wire::Events::Kind::DROPPED) {
    call.out.line({{"dropped", Style::kRed}});
  } else if (event.hasNotice()) {
    call.out.line(notice_in_brief(event.getNotice()));
  } else {
    call.out.line(commit_in_brief(event.getCommit()));
  }
  call.out.flush();
}

Exit watch(Call& call) {
  uint64_t wanted = call.args.parsed("--limit", parse_number<uint64_t>)
                        .value_or(std::numeric_limits<uint64_t>::max());
  call.store();
  std::string cursor;
  while (wanted > 0 && !call.out.abandoned()) {
    const auto reply = cursor.empty() ? poll(call, cursor) : poll_across_restart(call, cursor);
    if (cursor.empty()) tell("watching " + in_quotes(call.args["CONTEXT"]));
    for (const auto event : reply.result().getEvents()) {
      print_event(call, event);
      if (--wanted == 0) break;
    }
    cursor = wire::copy(reply.result().getCursor());
  }
  return Exit::kDone;
}

}  // namespace

Command watch_command() {
  return {"watch",
          "CONTEXT",
          "Print commits and alerts as they happen; with --json, a line for each",
          {{"since", 0, "REV", "Start after this revision (default: from now)"},
           {"branch", 'b', "BRANCH", "Watch this branch"},
           {"limit", 'n', "COUNT", "Stop after this many events"}},
          {"ctxvc watch support/42", "ctxvc watch support/42 --since 3f2a91c0 -n 1 --json"},
          watch};
}

}  // namespace ctxvc::cli
