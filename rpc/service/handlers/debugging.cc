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

}  // namespace

void add_debugging(Handlers& handlers) { handlers.add("blame", blame); }

}  // namespace ctxvc::handlers
