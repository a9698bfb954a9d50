#include "rpc/server/handlers/moving.h"

#include "engine/bundle/inventory.h"
#include "rpc/server/handlers/convert.h"

namespace ctxvc::handlers {

void inventory(Engine& engine, wire::ContextRequest::Reader request,
               Answer<wire::Inventory> answer) {
  answer.initOk().setInventory(
      wire::data(bundle::take_inventory(engine, view(request.getContext()))));
}

void send_bundle(bundle::Transfers& transfers, wire::BundleRequest::Reader request,
                 Answer<wire::BundlePart> answer) {
  const bundle::Transfers::Page page =
      transfers.send(view(request.getContext()), wire::bytes_of(request.getInventory()),
                     request.getErasuresOnly(), view(request.getPage()));
  auto out = answer.initOk();
  out.setData(wire::data(page.data));
  put_next(page.next, out);
}

void take_bundle(bundle::Transfers& transfers, wire::UnbundleRequest::Reader request,
                 Answer<wire::Unbundled> answer) {
  const bundle::UnbundleRequest part{wire::bytes_of(request.getData()), view(request.getContext()),
                                     view(request.getWithin()), request.getForce(),
                                     request.getWithDoubtful()};
  if (request.getMore()) {
    return answer.initOk().setUpload(text(transfers.hold(part, view(request.getUpload()))));
  }
  const Outcome<bundle::Unbundled> outcome = transfers.finish(part, view(request.getUpload()));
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

}  // namespace ctxvc::handlers
