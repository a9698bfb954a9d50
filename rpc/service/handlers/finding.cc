#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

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
  auto out = answer.initOk();
  put_each(hits, out.initHits(hits.size()), put_recalled);
  if (const auto problem = database.embedding_problem())
    out.setWarning(text("only words may have counted: " + *problem));
}

std::vector<double> numbers_in(capnp::List<double>::Reader list) {
  std::vector<double> numbers;
  for (const double each : list) numbers.push_back(each);
  return numbers;
}

void put_texts(const std::set<std::string>& texts, capnp::List<capnp::Text>::Builder out) {
  for (unsigned i = 0; const std::string& each : texts) out.set(i++, text(each));
}

void put_found_fact(const FoundFacts::Entry& entry, wire::FoundFacts::Entry::Builder out) {
  out.setContext(text(entry.context));
  put(entry.fact, out.initFact());
  if (entry.score) out.getScore().setValue(*entry.score);
}

void find_facts(Database& database, wire::FindFactsRequest::Reader request,
                Answer<wire::FoundFacts> answer) {
  const FoundFacts found = database.find_facts({.prefix = view(request.getPrefix()),
                                                .text = view(request.getText()),
                                                .where = view(request.getWhere()),
                                                .offset = request.getOffset(),
                                                .limit = request.getLimit(),
                                                .model = view(request.getModel()),
                                                .vector = numbers_in(request.getVector()),
                                                .page = view(request.getPage())});
  auto out = answer.initOk();
  put_each(found.facts, out.initFacts(found.facts.size()), put_found_fact);
  if (!found.unembedded.empty())
    put_texts(found.unembedded, out.initUnembedded(found.unembedded.size()));
  put_next(found.next, out);
}

void embed(Database& database, wire::EmbedRequest::Reader request,
           Answer<wire::Unembedded> answer) {
  EmbedRequest given{view(request.getContext()), view(request.getModel()), request.getDimensions()};
  for (const auto each : request.getVectors())
    given.vectors.emplace_back(view(each.getText()), numbers_in(each.getNumbers()));
  const embeddings::Wanted wanted = database.embed(given);
  auto out = answer.initOk();
  put_texts(wanted.texts, out.initTexts(wanted.texts.size()));
  out.setDone(wanted.is_done);
}

}  // namespace

void add_finding(Handlers& handlers) {
  handlers.add("search", search);
  handlers.add("recall", recall);
  handlers.add("find_facts", find_facts);
  handlers.add("embed", embed);
}

}  // namespace ctxvc::handlers
