#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"
#include "cli/print_rules.h"
#include "rpc/wire/socket.h"

namespace ctxvc::cli {
namespace {

using wire::copy;

constexpr int kStopWaitSecondsMax = 120;

Exit ls(Call& call) {
  bool has_any = false;
  const Exit exit = call.answer_pages(
      [&] {
        auto request = call.store().lsRequest();
        request.setPrefix(
            wire::text(call.args.has("PREFIX") ? call.args["PREFIX"] : call.prefix()));
        call.fill_subject(request);
        return request;
      },
      [&](wire::Contexts::Reader page) {
        std::vector<Line> rows;
        for (const auto context : page.getContexts()) {
          Line& row = rows.emplace_back(Line{copy(context.getName())});
          if (!call.args.has("--long")) continue;
          row.emplace_back(time_text(context.getUpdatedAt()), Style::kDim);
          row.emplace_back(expiry_text(context.getExpiresAt()), Style::kDim);
        }
        call.out.table(rows);
        has_any = has_any || !rows.empty();
      });
  if (has_any || call.json()) return exit;
  tell(call.args.has("--subject") ? "the subject is unknown: no context has that label"
       : call.args["PREFIX"].empty() && !call.args.has("--prefix")
           ? "the store is empty; `ctxvc append` and `ctxvc import` create contexts"
           : "no context is under that prefix, which must be whole /-separated segments");
  return exit;
}

Exit expire(Call& call) {
  Call::require_main(call.args["CONTEXT"], "expire");
  auto request = call.request(&Store::expireRequest);
  if (ascii_lower(call.args["DURATION"]) != "never") {
    request.setTtl(*call.args.parsed("DURATION", parse_lifetime));
  }
  return call.answer(kj::mv(request), [&](wire::ContextInfo::Reader context) {
    const int64_t at = context.getExpiresAt();
    call.out.line({copy(context.getName()), " ",
                   at == 0 ? "never expires" : expiry_text(at) + " unless it is written to"});
  });
}

Exit verify(Call& call) {
  const auto reply = call.client().send(call.request(&Store::verifyRequest));
  call.present(reply, [&](wire::Verified::Reader result) {
    for (const auto damage : result.getDamage()) {
      call.out.line({{copy(damage.getContext()), Style::kBold}, ": ", copy(damage.getProblem())});
    }
    call.out.line({result.getOk() ? Span("ok", Style::kGreen) : Span("damaged", Style::kRed),
                   fmt::format(": checked {}, {} and {}", counted(result.getContexts(), "context"),
                               counted(result.getCommits(), "commit"),
                               counted(result.getValues(), "value"))});
  });
  return reply.result().getOk() ? Exit::kDone : Exit::kFailed;
}

Exit gc(Call& call) {
  return call.answer(call.store().gcRequest(), [&](wire::Collected::Reader result) {
    call.out.line({fmt::format(
        "Removed {}; the store went from {} to {}", counted(result.getCommitsRemoved(), "commit"),
        size_text(result.getBytesBefore()), size_text(result.getBytesAfter()))});
  });
}

Exit ping(Call& call) {
  return call.answer(call.store().pingRequest(), [&](wire::About::Reader about) {
    call.out.line({fmt::format("ctxvcd {} (pid {}) serves at {}", copy(about.getVersion()),
                               about.getPid(), call.client().address())});
  });
}

// Returns a pidfd, which becomes readable when the process that listens at `path` has exited. The
// pid comes from the kernel, since the one that the daemon reports may be from another namespace.
kj::AutoCloseFd process_at(const std::string& path) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  ::getsockopt(wire::connect_to(path), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return kj::AutoCloseFd(static_cast<int>(::syscall(SYS_pidfd_open, peer.pid, 0)));
}

Exit stop(Call& call) {
  const std::vector<std::string> sockets = socket_paths(call.address());
  if (sockets.size() > 1) {
    refuse("stop ends one daemon, and the address lists {}; name one with --address",
           sockets.size());
  }
  Client& client = call.client();
  call.answer(client.store().pingRequest(), [&](wire::About::Reader about) {
    call.out.line({fmt::format("Stopped ctxvcd (pid {})", about.getPid())});
  });
  const kj::AutoCloseFd process = process_at(sockets.front());
  try {
    client.send(client.store().stopRequest());
  } catch (const Error& error) {
    // The daemon may hang up before its answer is read. Its exit is the answer that counts.
    if (error.code() != ErrorCode::kOutcomeUnknown) throw;
  }
  call.disconnect();
  if (process.get() < 0) {
    fail(ErrorCode::kFailed, "the daemon is stopping, but its process can't be seen from here");
  }
  pollfd exited{.fd = process.get(), .events = POLLIN};
  if (::poll(&exited, 1, kStopWaitSecondsMax * 1000) <= 0) {
    fail(ErrorCode::kFailed, "the daemon is still running {} s after it agreed to stop",
         kStopWaitSecondsMax);
  }
  return Exit::kDone;
}

}  // namespace

std::vector<Command> store_commands() {
  return {
      {"ls",
       "[PREFIX]",
       "List contexts; a prefix matches whole /-separated segments",
       {{"long", 'l', "", "Also the last write and the expiry"},
        {"subject", 0, "ID", "Only those about this person"},
        {"prefix", 0, "PREFIX", "The same as PREFIX"},
        kTenantFlag},
       {"ctxvc ls", "ctxvc ls support -l"},
       ls},
      {"expire",
       "CONTEXT DURATION|never",
       "Drop a context once it has gone unwritten for this long",
       {},
       {"ctxvc expire support/42 30d", "ctxvc expire support/42 never"},
       expire},
      drop_command(),
      {"verify",
       "[CONTEXT]",
       "Recompute every hash; exit 1 on damage",
       {},
       {"ctxvc verify", "ctxvc verify support/42"},
       verify},
      {"gc", "", "Remove unreachable commits and compact the store", {}, {"ctxvc gc"}, gc},
      retain_command(),
      backup_command(),
      token_command(),
      ui_command(),
      mcp_command(),
      status_command(),
      du_command(),
      {"ping", "", "Check that the daemon serves", {}, {"ctxvc ping"}, ping},
      {"stop", "", "Stop the daemon, and wait until it has exited", {}, {"ctxvc stop"}, stop},
  };
}

}  // namespace ctxvc::cli
