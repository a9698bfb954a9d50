#include <unistd.h>

#include "engine/catalog/format.h"
#include "engine/operations/contexts.h"
#include "engine/operations/disk_use.h"
#include "engine/operations/gc.h"
#include "engine/operations/verify.h"
#include "rpc/server/handlers/convert.h"
#include "rpc/server/monitoring/monitor.h"

namespace ctxvc::handlers {
namespace {

void put_context(const ContextInfo& info, wire::ContextInfo::Builder out) {
  out.setName(text(info.name));
  out.setUpdatedAt(to_wire(info.updated_at));
  out.setExpiresAt(to_wire(info.expires_at));
}

void put_about(wire::About::Builder out) {
  out.setVersion(CTXVC_VERSION);
  out.setFormat(kFormatVersion);
  out.setPid(::getpid());
}

}  // namespace

void about(Answer<wire::About> answer) { put_about(answer.initOk()); }

void status(const Vitals& vitals, Answer<wire::Status> answer) {
  auto out = answer.initOk();
  put_about(out.initAbout());
  out.setReady(vitals.ready);
  put(vitals.problems, out.initProblems(vitals.problems.size()));
  out.setStartedAt(to_wire(vitals.started_at));
  out.setContexts(vitals.contexts);
  out.setDiskBytes(vitals.disk_bytes);
  out.setMemoryBytes(vitals.memory_bytes);
  out.setCacheBytes(vitals.cache_bytes);
  out.setCacheBytesMax(vitals.cache_bytes_max);
  out.setConnections(vitals.connections);
  out.setCalls(vitals.calls);
  out.setFailures(vitals.failures);
  out.setSchedulerLag(vitals.backlog.lag.count());
  out.setErasuresOverdue(vitals.backlog.erasures_overdue);
}

void du(Engine& engine, wire::ListRequest::Reader request, Answer<wire::DiskUse> answer) {
  const DiskUse use = disk_use(engine, view(request.getPrefix()), view(request.getPage()),
                               view(request.getContaining()));
  auto out = answer.initOk();
  put_each(use.contexts, out.initContexts(use.contexts.size()),
           [](const DiskUse::Entry& entry, wire::DiskUse::Entry::Builder element) {
             element.setName(text(entry.name));
             element.setBytes(entry.bytes);
           });
  put_next(use.next, out);
}

void ls(Engine& engine, wire::ListRequest::Reader request, Answer<wire::Contexts> answer) {
  const ContextList list = list_contexts(engine, view(request.getPrefix()), view(request.getPage()),
                                         view(request.getContaining()));
  auto out = answer.initOk();
  put_each(list.contexts, out.initContexts(list.contexts.size()), put_context);
  put_next(list.next, out);
}

void expire(Engine& engine, wire::ExpireRequest::Reader request, Answer<wire::ContextInfo> answer) {
  put_context(ctxvc::expire(engine, view(request.getContext()), Duration(request.getTtl())),
              answer.initOk());
}

void drop(Engine& engine, wire::ContextRequest::Reader request, Answer<wire::Dropped> answer) {
  const uint64_t backups_behind = ctxvc::drop(engine, view(request.getContext()));
  auto out = answer.initOk();
  out.setDropped(request.getContext());
  out.setBackupsBehind(backups_behind);
}

void verify(Engine& engine, wire::ContextRequest::Reader request, Answer<wire::Verified> answer) {
  const Verified verified = ctxvc::verify(engine, view(request.getContext()));
  auto out = answer.initOk();
  out.setOk(verified.damage.empty());
  out.setContexts(verified.contexts);
  out.setCommits(verified.commits);
  out.setValues(verified.values);
  put_each(verified.damage, out.initDamage(verified.damage.size()),
           [](const Verified::Damage& damage, wire::Verified::Damage::Builder element) {
             element.setContext(text(damage.context));
             element.setProblem(text(damage.problem));
           });
}

void gc(Engine& engine, wire::Nothing::Reader, Answer<wire::Collected> answer) {
  const Collected collected = collect_garbage(engine);
  auto out = answer.initOk();
  out.setCommitsRemoved(collected.commits_removed);
  out.setBytesBefore(collected.bytes_before);
  out.setBytesAfter(collected.bytes_after);
}

}  // namespace ctxvc::handlers
