#include "engine/backup/backup.h"

#include <sys/resource.h>
#include <unistd.h>

#include <future>

#include "engine/forgetting/backup_folders.h"
#include "rpc/server/handlers/convert.h"

namespace ctxvc::handlers {

namespace {

// On a thread of its own, since a worker that had lowered its priority couldn't raise it again.
backup::Taken take_gently(Engine& engine, const backup::Request& request) {
  const auto take = [&] {
    constexpr int kNiceBy = 10;  // Linux applies this to one thread, and to its I/O.
    ::setpriority(PRIO_PROCESS, ::gettid(), ::getpriority(PRIO_PROCESS, ::gettid()) + kNiceBy);
    return backup::take(engine, request);
  };
  return std::async(std::launch::async, take).get();
}

}  // namespace

void backup(Engine& engine, wire::BackupRequest::Reader request, Answer<wire::Backup> answer) {
  const backup::Request asked{wire::copy(request.getFolder()), request.getLedgerOnly(),
                              request.getKeep()};
  backup::Taken taken;
  if (request.getRelease()) {
    if (asked.ledger_only || asked.keep > 0) refuse("releasing a folder takes no other option");
    backup::release(engine, asked.folder);
  } else if (!asked.folder.empty() || asked.ledger_only || asked.keep > 0) {
    taken = take_gently(engine, asked);
  }
  const std::vector<backup_folders::Folder> folders = backup_folders::list(engine.store());
  auto out = answer.initOk();
  out.setBackup(taken.number.value_or(0));
  out.setTime(to_wire(taken.time));
  out.setContexts(taken.contexts);
  out.setBytes(taken.bytes);
  out.setBytesAdded(taken.bytes_added);
  out.setErasures(taken.erasures);
  out.setRemoved(taken.removed);
  put_each(folders, out.initFolders(folders.size()),
           [](const backup_folders::Folder& folder, wire::Backup::Folder::Builder element) {
             element.setPath(text(folder.path));
             if (!folder.problem.empty()) element.setProblem(text(folder.problem));
           });
}

}  // namespace ctxvc::handlers
