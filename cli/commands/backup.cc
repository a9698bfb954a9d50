#include <filesystem>

#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

int32_t parse_keep(std::string_view text) {
  const auto count = parse_number<int32_t>(text);
  if (count < 1) refuse("keep at least 1 backup");
  return count;
}

void print(Page& out, wire::Backup::Reader result) {
  if (result.getBackup() != 0) {
    out.line({fmt::format("Backup {} holds {} in {}, of which {} are new", result.getBackup(),
                          counted(result.getContexts(), "context"), size_text(result.getBytes()),
                          size_text(result.getBytesAdded()))});
  }
  out.line({fmt::format("The ledger lists {} up to {}", counted(result.getErasures(), "erasure"),
                        time_text(result.getTime()))});
  if (result.getRemoved() > 0) out.line({"Removed ", counted(result.getRemoved(), "older backup")});
}

void print_folders(Page& out, wire::Backup::Reader result) {
  if (result.getFolders().size() == 0) out.line({"No backup folder is told of erasures"});
  std::vector<Line> rows;
  for (const auto folder : result.getFolders()) {
    rows.push_back({wire::copy(folder.getPath()), folder.hasProblem()
                                                      ? "behind: " + wire::copy(folder.getProblem())
                                                      : "is told of each erasure"});
  }
  out.table(rows);
}

Exit backup(Call& call) {
  const bool has_folder = call.args.has("DIR");
  // An unset shell variable must not turn a backup into a listing that succeeds.
  if (has_folder && call.args["DIR"].empty()) refuse("DIR is empty");
  const std::string folder = has_folder ? std::filesystem::absolute(call.args["DIR"]) : "";
  if (!is_utf8(folder)) refuse("the path {} is not UTF-8; choose another", in_quotes(folder));
  const int32_t keep = call.args.parsed("--keep", parse_keep).value_or(0);
  auto request = call.store().backupRequest();
  request.setFolder(wire::text(folder));
  request.setLedgerOnly(call.args.has("--ledger-only"));
  request.setKeep(keep);
  request.setRelease(call.args.has("--release"));
  const bool lists = !has_folder || request.getRelease();
  return call.answer(kj::mv(request), [&](wire::Backup::Reader result) {
    (lists ? print_folders : print)(call.out, result);
  });
}

}  // namespace

Command backup_command() {
  return {"backup",
          "[DIR]",
          "Add a backup to a folder, or list the folders; `ctxvcd` checks and restores backups",
          {{"keep", 0, "COUNT", "Then remove all but this many, the newest"},
           {"ledger-only", 0, "", "Only bring the folder's erasure ledger up to date"},
           {"release", 0, "", "Stop adding erasures to the folder's ledger"}},
          {"ctxvc backup /mnt/backups --keep 14", "ctxvc backup /mnt/backups --ledger-only"},
          backup};
}

}  // namespace ctxvc::cli
