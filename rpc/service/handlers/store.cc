#include <unistd.h>

#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/service/monitor.h"

namespace ctxvc::handlers {
namespace {

void put_context(const ContextInfo& info, wire::ContextInfo::Builder out) {
  out.setName(text(info.name));
  out.setUpdatedAt(to_wire(info.updated_at));
  out.setExpiresAt(to_wire(info.expires_at));
}

void put_about(wire::About::Builder out) {
  out.setVersion(CTXVC_VERSION);
  out.setFormat(Database::format_version());
  out.setPid(::getpid());
}

kj::Promise<void> ping(Call call) {
  put_about(call.answer<wire::About>().initOk());
  return kj::READY_NOW;
}

kj::Promise<void> stop(Call call) {
  call.parts.dispatcher.stop();
  return ping(std::move(call));
}

void put_status(const DaemonStatus& figures, wire::Status::Builder out) {
  put_about(out.initAbout());
  out.setReady(figures.ready);
  put(figures.problems, out.initProblems(figures.problems.size()));
  out.setStartedAt(to_wire(figures.started_at));
  out.setContexts(figures.contexts);
  out.setDiskBytes(figures.store.disk_bytes);
  out.setMemoryBytes(figures.memory_bytes);
  out.setCacheBytes(figures.store.cache.bytes);
  out.setCacheBytesMax(figures.cache_bytes_max);
  out.setConnections(figures.connections);
  out.setCalls(figures.calls);
  out.setFailures(figures.failures);
  out.setSchedulerLag(figures.store.backlog.lag.count());
  out.setErasuresOverdue(figures.store.backlog.erasures_overdue);
  out.setContextsToEmbed(figures.store.contexts_to_embed);
}

kj::Promise<void> status(Call call) {
  return call.parts.monitor.status().then([call](const DaemonStatus& figures) mutable {
    put_status(figures, call.answer<wire::Status>().initOk());
  });
}

void du(Database& database, wire::ListRequest::Reader request, Answer<wire::DiskUse> answer) {
  if (request.hasSubject()) refuse("only `ls` takes a `subject`");
  const DiskUse use = database.disk_use(view(request.getPrefix()), view(request.getPage()),
                                        view(request.getContaining()));
  auto out = answer.initOk();
  put_each(use.contexts, out.initContexts(use.contexts.size()),
           [](const DiskUse::Entry& entry, wire::DiskUse::Entry::Builder element) {
             element.setName(text(entry.name));
             element.setBytes(entry.bytes);
           });
  put_next(use.next, out);
}

void ls(Database& database, wire::ListRequest::Reader request, Answer<wire::Contexts> answer) {
  const ContextList list =
      request.hasSubject()
          ? database.list_contexts_of(
                {view(request.getSubject()), view(request.getPrefix()), view(request.getTenant())})
          : database.list_contexts(view(request.getPrefix()), view(request.getPage()),
                                   view(request.getContaining()));
  auto out = answer.initOk();
  put_each(list.contexts, out.initContexts(list.contexts.size()), put_context);
  put_next(list.next, out);
}

void expire(Database& database, wire::ExpireRequest::Reader request,
            Answer<wire::ContextInfo> answer) {
  put_context(database.expire(view(request.getContext()), Duration(request.getTtl())),
              answer.initOk());
}

void verify(Database& database, wire::ContextRequest::Reader request,
            Answer<wire::Verified> answer) {
  const Verified verified = database.verify(view(request.getContext()));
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

void gc(Database& database, wire::Nothing::Reader, Answer<wire::Collected> answer) {
  const Collected collected = database.collect_garbage();
  auto out = answer.initOk();
  out.setCommitsRemoved(collected.commits_removed);
  out.setBytesBefore(collected.bytes_before);
  out.setBytesAfter(collected.bytes_after);
}

void retain(Database& database, wire::RetainRequest::Reader request,
            Answer<wire::Retained> answer) {
  const RetentionRule given{wire::copy(request.getPrefix()), Duration(request.getDropIdle()),
                            Duration(request.getTrimAfter())};
  const bool has_age = request.getDropIdle() != 0 || request.getTrimAfter() != 0;
  if (has_age && given.prefix.empty()) refuse("give the prefix that these ages apply to");
  if (!has_age && !given.prefix.empty()) {
    refuse("give an age to drop idle contexts at, or one to trim history at");
  }
  const Retained retained =
      database.retain(has_age ? std::optional(given) : std::nullopt, request.getDryRun());

  auto out = answer.initOk();
  out.setDryRun(request.getDryRun());
  out.setContextsDropped(retained.contexts_dropped);
  out.setContextsTrimmed(retained.contexts_trimmed);
  out.setCommitsRemoved(retained.commits_removed);
  put_each(retained.contexts, out.initContexts(retained.contexts.size()),
           [](const Retained::Entry& entry, wire::Retained::Entry::Builder element) {
             element.setName(text(entry.name));
             element.setAction(static_cast<wire::Retained::Action>(entry.action));
             element.setCommitsRemoved(entry.commits_removed);
             if (!entry.reason.empty()) element.setReason(text(std::string(entry.reason)));
           });
}

}  // namespace

void add_store(Handlers& handlers) {
  handlers.add_async("ping", ping);
  handlers.add_async("stop", stop);
  handlers.add_async("status", status);
  handlers.add("du", du);
  handlers.add("ls", ls);
  handlers.add("expire", expire);
  handlers.add("verify", verify);
  handlers.add("gc", gc);
  handlers.add("retain", retain);
}

}  // namespace ctxvc::handlers
