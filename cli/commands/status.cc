#include <algorithm>

#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

using wire::copy;

void print_status(Page& page, wire::Status::Reader status, const std::string& address) {
  page.line({status.getReady() ? Span("ready", Style::kGreen) : Span("not ready", Style::kRed),
             fmt::format(": ctxvcd {} (pid {}) at {}", copy(status.getAbout().getVersion()),
                         status.getAbout().getPid(), address)});
  for (const auto problem : status.getProblems()) {
    page.line({{"problem", Style::kYellow}, ": ", copy(problem)});
  }
  if (const uint64_t count = status.getContextsToEmbed(); count > 0)
    page.line({fmt::format("Contexts still to embed: {}", count)});
  page.table(
      {{"Started", time_text(status.getStartedAt())},
       {"Contexts", std::to_string(status.getContexts())},
       {"Disk", size_text(status.getDiskBytes())},
       {"Memory", size_text(status.getMemoryBytes())},
       {"Cache", size_text(status.getCacheBytes()) + " of " + size_text(status.getCacheBytesMax())},
       {"Connections", std::to_string(status.getConnections())},
       {"Calls", fmt::format("{}, of which {} failed", status.getCalls(), status.getFailures())},
       {"Scheduler lag", fmt::format("{:.1f} s", status.getSchedulerLag() / 1e6)},
       {"Erasures overdue", std::to_string(status.getErasuresOverdue())}},
      "  ");
}

// Asking how the daemon is must not start one.
Exit status(Call& call) {
  Client& client = call.client();
  const auto reply = client.send(client.store().statusRequest());
  call.present(reply,
               [&](auto result) { print_status(call.out, result, call.client().address()); });
  return reply.result().getReady() ? Exit::kDone : Exit::kUnavailable;
}

Exit du(Call& call) {
  const auto pages = call.all_pages([&] {
    auto request = call.store().duRequest();
    request.setPrefix(wire::text(call.args["PREFIX"]));
    return request;
  });
  if (call.json()) {
    call.out.json(Call::joined(pages));
    return Exit::kDone;
  }
  using Entry = wire::DiskUse::Entry::Reader;
  std::vector<Entry> entries;
  for (const auto& page : pages) {
    for (const Entry entry : page.result().getContexts()) entries.push_back(entry);
  }
  std::ranges::stable_sort(entries, std::greater(), &Entry::getBytes);
  const auto column = [](uint64_t bytes) { return fmt::format("{:>10}  ", size_text(bytes)); };
  uint64_t total = 0;
  for (const Entry entry : entries) {
    total += entry.getBytes();
    call.out.line({column(entry.getBytes()), copy(entry.getName())});
  }
  call.out.line({{column(total) + "in " + counted(entries.size(), "context"), Style::kBold}});
  return Exit::kDone;
}

}  // namespace

Command status_command() {
  return {"status",
          "",
          "Show how the daemon is; exit 5 unless it takes writes",
          {},
          {"ctxvc status", "ctxvc status --json"},
          status};
}

Command du_command() {
  return {"du",
          "[PREFIX]",
          "Estimate each context's share of the disk, largest first",
          {},
          {"ctxvc du", "ctxvc du support | head"},
          du};
}

}  // namespace ctxvc::cli
