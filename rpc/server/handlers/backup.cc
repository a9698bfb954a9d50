#include "engine/backup/backup.h"

#include <sys/resource.h>
#include <unistd.h>

#include <future>

#include "rpc/server/handlers/convert.h"

namespace ctxvc::handlers {

void backup(Engine& engine, wire::BackupRequest::Reader request, Answer<wire::Backup> answer) {
  // On a thread of its own, since a worker that had lowered its priority couldn't raise it again.
  const backup::Taken taken =
      std::async(std::launch::async, [&] {
        constexpr int kNiceBy = 10;  // Linux applies this to one thread, and to its I/O.
        ::setpriority(PRIO_PROCESS, ::gettid(), ::getpriority(PRIO_PROCESS, ::gettid()) + kNiceBy);
        return backup::take(
            engine, {wire::copy(request.getFolder()), request.getLedgerOnly(), request.getKeep()});
      }).get();
  auto out = answer.initOk();
  out.setBackup(taken.number.value_or(0));
  out.setTime(to_wire(taken.time));
  out.setContexts(taken.contexts);
  out.setBytes(taken.bytes);
  out.setBytesAdded(taken.bytes_added);
  out.setErasures(taken.erasures);
  out.setRemoved(taken.removed);
}

}  // namespace ctxvc::handlers
