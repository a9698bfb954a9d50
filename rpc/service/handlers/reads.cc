#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/service/handlers/quick.h"

namespace ctxvc::handlers {
namespace {

void put_commit(const CommitInfo& info, wire::CommitInfo::Builder out) {
  out.setCommit(text(info.id.hex()));
  put(info.parents, out.initParents(info.parents.size()));
  out.setDepth(info.depth);
  out.setTurn(info.turn);
  out.setTime(to_wire(info.time));
  out.setAuthor(text(info.author));
  out.setMessage(text(info.message));
  out.setSummary(text(info.summary));
  if (!info.metadata.empty()) out.setMetadata(text(info.metadata));
  if (!info.branches.empty()) put(info.branches, out.initBranches(info.branches.size()));
  if (!info.tags.empty()) put(info.tags, out.initTags(info.tags.size()));
  out.setHousekeeping(info.housekeeping);
  out.setScheduled(info.scheduled);
  out.setSealed(info.sealed);
  out.setArrivedAt(to_wire(info.arrived_at.value_or(kNever)));
}

void show(Database& database, wire::ShowRequest::Reader request, Answer<wire::Snapshot> answer) {
  using Part = wire::ShowRequest::Part;
  const Snapshot snapshot = database.show({.context = view(request.getContext()),
                                           .rev = view(request.getRev()),
                                           .since = view(request.getSince()),
                                           .epoch = request.getEpoch(),
                                           .page = view(request.getPage()),
                                           .without_facts = request.getOnly() == Part::MESSAGES,
                                           .without_messages = request.getOnly() == Part::FACTS,
                                           .last = request.getLast()});
  auto out = answer.initOk();
  put(snapshot, out);
  if (request.getParts()) put(snapshot.messages, out.initParts(snapshot.messages.size()));
}

void get(Database& database, wire::GetRequest::Reader request, Answer<wire::Fact> answer) {
  put(database.get(view(request.getContext()), view(request.getKey()), view(request.getRev())),
      answer.initOk());
}

void log(Database& database, wire::LogRequest::Reader request, Answer<wire::Log> answer) {
  const Log log = database.log({.context = view(request.getContext()),
                                .rev = view(request.getRev()),
                                .limit = request.getLimit(),
                                .all = request.getAll(),
                                .page = view(request.getPage()),
                                .key = view(request.getKey()),
                                .author = view(request.getAuthor()),
                                .since = time_from(request.getSince()),
                                .until = time_from(request.getUntil())});
  auto out = answer.initOk();
  put_each(log.commits, out.initCommits(log.commits.size()), put_commit);
  put_next(log.next, out);
}

void diff(Database& database, wire::DiffRequest::Reader request, Answer<wire::Diff> answer) {
  const Diff diff = database.diff({.context = view(request.getContext()),
                                   .from = view(request.getFrom()),
                                   .to = view(request.getTo()),
                                   .page = view(request.getPage())});
  auto out = answer.initOk();
  out.setFrom(text(diff.from.hex()));
  out.setTo(text(diff.to.hex()));
  put(diff.added, out.initAdded(diff.added.size()));
  put(diff.removed, out.initRemoved(diff.removed.size()));
  put_each(diff.changed, out.initChanged(diff.changed.size()),
           [](const auto& sides, wire::Diff::Changed::Builder changed) {
             changed.setKey(text(sides.first.key));
             put(sides.first, changed.initBefore());
             put(sides.second, changed.initAfter());
           });
  auto messages = out.initMessages();
  put(diff.added_messages, messages.initAdded(diff.added_messages.size()));
  put(diff.added_messages, messages.initAddedIds(diff.added_messages.size()));
  put(diff.removed_messages, messages.initRemoved(diff.removed_messages.size()));
  put(diff.removed_messages, messages.initRemovedIds(diff.removed_messages.size()));
  if (request.getParts()) {
    put(diff.added_messages, messages.initAddedParts(diff.added_messages.size()));
    put(diff.removed_messages, messages.initRemovedParts(diff.removed_messages.size()));
  }
  const auto put_sides = [](const auto& sides, wire::Diff::Sides::Builder both) {
    both.setBefore(text(sides.first));
    both.setAfter(text(sides.second));
  };
  if (diff.tools) put_sides(*diff.tools, out.initTools());
  if (diff.settings) put_sides(*diff.settings, out.initSettings());
  if (const auto& added = diff.added_attachments; !added.empty())
    put(added, out.initAddedAttachments(added.size()));
  if (const auto& removed = diff.removed_attachments; !removed.empty())
    put(removed, out.initRemovedAttachments(removed.size()));
  out.setPolicyChanged(diff.policy_changed);
  out.setInheritsChanged(diff.inherits_changed);
  put_next(diff.next, out);
}

// If `cursor` is not empty, it replaces the request's cursor.
void list_events(Database& database, wire::WatchRequest::Reader request, std::string_view cursor,
                 Answer<wire::Events> answer) {
  const Events events =
      database.events_since({.context = view(request.getContext()),
                             .branch = view(request.getBranch()),
                             .since = view(request.getSince()),
                             .cursor = cursor.empty() ? view(request.getCursor()) : cursor});
  auto out = answer.initOk();
  out.setCursor(text(events.cursor));
  put_each(events.events, out.initEvents(events.events.size()),
           [](const Event& event, wire::Events::Event::Builder element) {
             using Kind = wire::Events::Kind;
             element.setEvent(event.commit                      ? Kind::COMMIT
                              : !event.notice                   ? Kind::DROPPED
                              : event.notice->notice.is_alert() ? Kind::ALERT
                                                                : Kind::EPOCH);
             if (event.notice) put(*event.notice, element.initNotice());
             if (event.commit) put_commit(*event.commit, element.initCommit());
           });
}

kj::Promise<void> watch_until(Call call, kj::TimePoint deadline, std::string cursor) {
  // On a shared store, the notification of another daemon's write can be lost, so poll as well.
  static constexpr auto kPollEvery = 2 * kj::SECONDS;

  const auto request = call.request<wire::WatchRequest>();
  auto answer = call.answer<wire::Events>();
  ServiceParts& parts = call.parts;
  // Listening starts before the events are read, so that no change falls between the two.
  auto changed = parts.watchers.next_change(context_of(request));
  auto read = [&parts, request, cursor = kj::mv(cursor), answer] {
    list_events(parts.database, request, cursor, answer);
  };
  return call.run({call.lane(context_of(request)), kj::mv(read)})
      .then([&parts, call, answer, deadline,
             changed = kj::mv(changed)]() mutable -> kj::Promise<void> {
        const kj::TimePoint now = parts.timer.now();
        if (!answer.isOk() || answer.getOk().getEvents().size() > 0 || now >= deadline)
          return kj::READY_NOW;
        const kj::TimePoint next =
            parts.database.is_shared() ? std::min(deadline, now + kPollEvery) : deadline;
        return changed.exclusiveJoin(parts.timer.atTime(next))
            .then([call, deadline, cursor = wire::copy(answer.getOk().getCursor())] {
              return watch_until(call, deadline, cursor);
            });
      });
}

kj::Promise<void> watch(Call call) {
  constexpr auto kWaitMax = 30 * kj::SECONDS;
  const int64_t wait_us = std::clamp<int64_t>(call.request<wire::WatchRequest>().getWait(), 0,
                                              kWaitMax / kj::MICROSECONDS);
  const kj::TimePoint deadline = call.parts.timer.now() + wait_us * kj::MICROSECONDS;
  return watch_until(std::move(call), deadline, "");
}

}  // namespace

void add_reads(Handlers& handlers) {
  handlers.add("show", show, is_quick_show);
  handlers.add("get", get, is_quick_get);
  handlers.add("log", log);
  handlers.add("diff", diff);
  handlers.add_async("watch", watch);
}

}  // namespace ctxvc::handlers
