#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

void put_blamed(const Blame::Entry& entry, wire::Blame::Entry::Builder out) {
  const FactView& fact = entry.fact;
  out.setKey(text(fact.key));
  out.setValue(text(fact.value->bytes));
  out.setCommit(text(entry.commit.hex()));
  out.setTurn(entry.turn);
  out.setTime(to_wire(entry.time));
  out.setSource(text(fact.source));
  out.setTrust(to_wire(fact.trust));
  out.setAuthor(text(entry.author));
  out.setMessage(text(entry.message));
  if (!fact.inherited_from.empty()) out.setInheritedFrom(text(fact.inherited_from));
  if (fact.span) out.setSpan(text(fact.span->bytes));
  if (const std::vector<Input>& inputs = fact.fact->derived_from; !inputs.empty()) {
    auto names = out.initDerivedFrom(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) names.set(i, text(inputs[i].name));
  }
  if (entry.offered_in) out.setOfferedIn(text(entry.offered_in->hex()));
}

void put_hit(const Hit& hit, wire::Hits::Hit::Builder out) {
  out.setContext(text(hit.context));
  out.setCommit(text(hit.commit.hex()));
  out.setSnippet(text(hit.snippet));
  out.setScore(hit.score);
  out.setTurn(hit.turn);
  if (!hit.key.empty()) out.setKey(text(hit.key));
  if (hit.message) out.setMessageId(text(hex(*hit.message)));
  if (!hit.inherited_from.empty()) out.setInheritedFrom(text(hit.inherited_from));
}

void blame(Database& database, wire::BlameRequest::Reader request, Answer<wire::Blame> answer) {
  const Blame blame = database.blame({.context = view(request.getContext()),
                                      .key = view(request.getKey()),
                                      .rev = view(request.getRev()),
                                      .page = view(request.getPage()),
                                      .seen = request.getSeen()});
  auto out = answer.initOk();
  put_each(blame.facts, out.initFacts(blame.facts.size()), put_blamed);
  put_next(blame.next, out);
}

void search(Database& database, wire::SearchRequest::Reader request, Answer<wire::Hits> answer) {
  const Hits found = database.search({.text = view(request.getText()),
                                      .context = view(request.getContext()),
                                      .prefix = view(request.getPrefix()),
                                      .history = request.getHistory(),
                                      .limit = request.getLimit(),
                                      .role = view(request.getRole()),
                                      .since = time_from(request.getSince()),
                                      .until = time_from(request.getUntil())});
  auto out = answer.initOk();
  put_each(found.hits, out.initHits(found.hits.size()), put_hit);
  out.setTotal(found.total);
  out.setEstimated(found.is_estimate);
}

void put_recalled(const RecallHit& hit, wire::Recalled::Passage::Builder out) {
  out.setContext(text(hit.context));
  if (hit.key.empty()) {
    out.getIndex().setValue(hit.index);
    out.setMessageId(text(hex(hit.message)));
  } else {
    out.setKey(text(hit.key));
  }
  out.setText(text(hit.text));
  out.setScore(hit.score);
  out.setRole(text(hit.role));
  if (!hit.name.empty()) out.setName(text(hit.name));
  out.setTime(to_wire(hit.time));
  if (!hit.inherited_from.empty()) out.setInheritedFrom(text(hit.inherited_from));
}

void recall(Database& database, wire::RecallRequest::Reader request,
            Answer<wire::Recalled> answer) {
  const std::vector<RecallHit> hits = database.recall({.text = view(request.getText()),
                                                       .context = view(request.getContext()),
                                                       .prefix = view(request.getPrefix()),
                                                       .limit = request.getLimit(),
                                                       .at = time_from(request.getAt()),
                                                       .role = view(request.getRole()),
                                                       .since = time_from(request.getSince()),
                                                       .until = time_from(request.getUntil())});
  put_each(hits, answer.initOk().initHits(hits.size()), put_recalled);
}

}  // namespace

void add_debugging(Handlers& handlers) {
  handlers.add("blame", blame);
  handlers.add("search", search);
  handlers.add("recall", recall);
}

}  // namespace ctxvc::handlers
