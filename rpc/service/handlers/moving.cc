
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

void inventory(Database& database, wire::ContextRequest::Reader request,
               Answer<wire::Inventory> answer) {
  answer.initOk().setInventory(wire::data(database.inventory(view(request.getContext()))));
}

kj::Promise<void> send_bundle(Call call) {
  const auto request = call.request<wire::BundleRequest>();
  auto work = [&database = call.parts.database, request, caller = call.origin.caller,
               answer = call.answer<wire::BundlePart>()]() mutable {
    const bundle::Transfers::Page page =
        database.send_bundle(view(request.getContext()), wire::bytes_of(request.getInventory()),
                             request.getErasuresOnly(), view(request.getPage()), caller);
    auto out = answer.initOk();
    out.setData(wire::data(page.data));
    put_next(page.next, out);
  };
  return call.run({call.lane(context_of(request)), kj::mv(work)});
}

void take_bundle(Database& database, wire::UnbundleRequest::Reader request,
                 Answer<wire::Unbundled> answer, const CallerId& caller) {
  const bundle::UnbundleRequest part{wire::bytes_of(request.getData()), view(request.getContext()),
                                     view(request.getWithin()),         request.getForce(),
                                     request.getWithDoubtful(),         caller};
  if (request.getMore()) {
    return answer.initOk().setUpload(
        text(database.hold_bundle_part(part, view(request.getUpload()))));
  }
  const Outcome<bundle::Unbundled> outcome = database.unbundle(part, view(request.getUpload()));
  const bundle::Unbundled* taken = unless_conflict(outcome, answer);
  if (taken == nullptr) return;
  auto out = answer.initOk();
  out.setContext(text(taken->context));
  out.setCommits(taken->commits);
  out.setNotes(taken->notes);
  out.setErasures(taken->erasures);
  put_each(taken->refs, out.initRefs(taken->refs.size()),
           [](const bundle::Unbundled::Moved& moved, wire::Unbundled::Moved::Builder element) {
             element.setName(text(moved.name));
             element.setCommit(text(moved.commit.hex()));
             element.setOutcome(text(std::string(moved.outcome)));
             if (!moved.kept_as.empty()) element.setKeptAs(text(moved.kept_as));
           });
  const std::vector<std::string> inherits(taken->inherits.begin(), taken->inherits.end());
  put(inherits, out.initInherits(inherits.size()));
  auto unmatched = out.initUnmatched(taken->unmatched.size());
  for (size_t i = 0; i < unmatched.size(); ++i) unmatched.set(i, raw(taken->unmatched[i]));
}

// Checking a bundle takes much memory, so the last parts of uploads run one at a time, in a lane
// whose name can't be a context's.
kj::Promise<void> unbundle(Call call) {
  const auto request = call.request<wire::UnbundleRequest>();
  return call.run({request.getMore() ? "" : "\xFF bundles",
                   [&database = call.parts.database, request, caller = call.origin.caller,
                    answer = call.answer<wire::Unbundled>()] {
                     take_bundle(database, request, answer, caller);
                   }});
}

void back_up(Database& database, wire::BackupRequest::Reader request, Answer<wire::Backup> answer) {
  const backup::Request asked{wire::copy(request.getFolder()), request.getLedgerOnly(),
                              request.getKeep()};
  backup::Taken taken;
  if (request.getRelease()) {
    if (asked.ledger_only || asked.keep > 0) refuse("releasing a folder takes no other option");
    database.release_backups(asked.folder);
  } else if (!asked.folder.empty() || asked.ledger_only || asked.keep > 0) {
    taken = database.back_up(asked);
  }
  const std::vector<backup_folders::Folder> folders = database.backup_folders();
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

}  // namespace

void add_moving(Handlers& handlers) {
  handlers.add("inventory", inventory);
  handlers.add_async("bundle", send_bundle);
  handlers.add("backup", back_up);
  handlers.add_async("unbundle", unbundle);
}

}  // namespace ctxvc::handlers
