#include "base/error.h"
#include "base/json.h"
#include "engine/input.h"
#include "engine/operations/commit.h"
#include "engine/operations/import.h"
#include "engine/operations/inherit.h"
#include "engine/operations/merge.h"
#include "engine/operations/notes.h"
#include "engine/operations/refs.h"
#include "rpc/server/handlers/convert.h"

namespace ctxvc::handlers {
namespace {

FactInput fact_from(wire::FactInput::Reader fact) {
  const auto ttl = optional_from(fact.getTtl());
  return {.key = view(fact.getKey()),
          .value = view(fact.getValue()),
          .layer = choice_from(fact.getLayer(), {Layer::kSession, Layer::kTask, Layer::kKnowledge}),
          .kind = view(fact.getKind()),
          .source = view(fact.getSource()),
          .trust = choice_from(fact.getTrust(),
                               {Trust::kVerified, Trust::kInferred, Trust::kUnverified}),
          .confidence = optional_from(fact.getConfidence()),
          .span = view(fact.getSpan()),
          .observed_at = time_from(fact.getObservedAt()),
          .ttl = ttl ? std::optional(Duration(*ttl)) : std::nullopt,
          .valid_until = time_from(fact.getValidUntil()),
          .priority = optional_from(fact.getPriority()),
          .pii = optional_from(fact.getPii()),
          .derived_from = views(fact.getDerivedFrom()),
          .when = view(fact.getWhen())};
}

CommitRequest commit_from(wire::CommitRequest::Reader request) {
  CommitRequest commit{.context = view(request.getContext()),
                       .options = options_from(request.getOptions()),
                       .append = views(request.getAppend()),
                       .remove = views(request.getRemove()),
                       .source = view(request.getSource()),
                       .strict = request.getStrict(),
                       .next_turn = request.getNextTurn(),
                       .provenance = {view(request.getReceipt()), view(request.getTraceId()),
                                      views(request.getReliedOn())}};
  for (const auto each : request.getReplace()) {
    commit.replace.emplace_back(MessageId{each.getId()}, view(each.getMessage()));
  }
  for (const uint64_t id : request.getRemoveMessages())
    commit.remove_messages.push_back(MessageId{id});
  for (const auto each : request.getSet()) commit.set.push_back(fact_from(each));
  return commit;
}

MergeRequest merge_from(wire::MergeRequest::Reader request) {
  return {.context = view(request.getContext()),
          .rev = view(request.getRev()),
          .options = options_from(request.getOptions()),
          .strategy = choice_from(request.getStrategy(),
                                  {Strategy::kOurs, Strategy::kTheirs, Strategy::kRules})
                          .value_or(Strategy::kStop)};
}

void edit_refs(Engine& engine, RefKind kind, wire::RefRequest::Reader request,
               Answer<wire::Refs> answer) {
  const auto outcome = refs(engine, {.kind = kind,
                                     .context = view(request.getContext()),
                                     .name = view(request.getName()),
                                     .rev = view(request.getRev()),
                                     .ttl = Duration(request.getTtl()),
                                     .remove = request.getDelete(),
                                     .page = view(request.getPage()),
                                     .sandboxed = request.getSandboxed()});
  const RefList* list = unless_conflict(outcome, answer);
  if (list == nullptr) return;
  auto out = answer.initOk();
  const size_t count = list->refs.size();
  put_each(list->refs, kind == RefKind::kTag ? out.initTags(count) : out.initBranches(count),
           [](const RefInfo& ref, wire::Refs::Ref::Builder element) {
             element.setName(text(ref.name));
             element.setCommit(text(ref.commit.hex()));
             element.setTurn(ref.turn);
             element.setExpiresAt(to_wire(ref.expires_at));
           });
  put_next(list->next, out);
}

}  // namespace

void commit(Engine& engine, wire::CommitRequest::Reader request, Answer<wire::Committed> answer) {
  const CommitRequest change = commit_from(request);
  const std::string_view since = view(request.getSince());
  // Found only after the write, this would look like a write that failed.
  if (!since.empty() && !parse_commit_id(since)) {
    refuse("`since` is {}; give the whole id of a commit", in_quotes(since));
  }
  const auto rendering =
      request.hasRender() ? std::optional(options_from(request.getRender())) : std::nullopt;
  const auto outcome = ctxvc::commit(engine, change);
  put(outcome, answer);
  if (answer.isOk() && rendering) {
    add_prompt(engine, change.context, change.options.branch, *rendering, answer.getOk());
  }
  if (!answer.isOk() || (!request.getRead() && since.empty())) return;
  try {
    engine.retrying([&] {
      put(ctxvc::show(engine, {change.context, change.options.branch, since, request.getEpoch()}),
          answer.getOk().initState());
    });
  } catch (const Error&) {
    // The write stands. A caller that finds no state reads it, and learns the cause there.
    answer.getOk().disownState();
  }
}

void set(Engine& engine, wire::SetRequest::Reader request, Answer<wire::Committed> answer) {
  put(ctxvc::commit(engine, {.context = view(request.getContext()),
                             .options = options_from(request.getOptions()),
                             .set = {fact_from(request.getFact())},
                             .next_turn = request.getNextTurn()}),
      answer);
}

void unset(Engine& engine, wire::FactRequest::Reader request, Answer<wire::Committed> answer) {
  put(ctxvc::commit(engine, {.context = view(request.getContext()),
                             .options = options_from(request.getOptions()),
                             .remove = {view(request.getKey())},
                             .source = view(request.getSource()),
                             .strict = true}),
      answer);
}

void append(Engine& engine, wire::AppendRequest::Reader request, Answer<wire::Committed> answer) {
  require_name(view(request.getRole()), "the role");
  const std::string message =
      fmt::format(R"({{"role":{},"content":{}}})", json::quote(view(request.getRole())),
                  json::quote(view(request.getText())));
  put(ctxvc::commit(engine, {.context = view(request.getContext()),
                             .options = options_from(request.getOptions()),
                             .append = {message},
                             .next_turn = request.getNextTurn()}),
      answer);
}

void merge(Engine& engine, wire::MergeRequest::Reader request, Answer<wire::Committed> answer) {
  put(ctxvc::merge(engine, merge_from(request)), answer);
}

void revert(Engine& engine, wire::MergeRequest::Reader request, Answer<wire::Committed> answer) {
  put(ctxvc::revert(engine, merge_from(request)), answer);
}

void rollback(Engine& engine, wire::MergeRequest::Reader request, Answer<wire::Committed> answer) {
  put(ctxvc::rollback(engine, merge_from(request)), answer);
}

void inherit(Engine& engine, wire::InheritRequest::Reader request, Answer<wire::Committed> answer) {
  put(ctxvc::inherit(engine,
                     {view(request.getContext()), view(request.getFrom()), view(request.getRev()),
                      request.getRemove(), options_from(request.getOptions()),
                      view(request.getCanary()), request.getPercent(), request.getShadow()}),
      answer);
}

void branch(Engine& engine, wire::RefRequest::Reader request, Answer<wire::Refs> answer) {
  edit_refs(engine, RefKind::kBranch, request, answer);
}

void tag(Engine& engine, wire::RefRequest::Reader request, Answer<wire::Refs> answer) {
  edit_refs(engine, RefKind::kTag, request, answer);
}

void note(Engine& engine, wire::NoteRequest::Reader request, Answer<wire::Notes> answer) {
  const NoteList list = notes(engine, {.context = view(request.getContext()),
                                       .rev = view(request.getRev()),
                                       .note = view(request.getNote()),
                                       .author = view(request.getAuthor()),
                                       .request_id = view(request.getRequestId()),
                                       .page = view(request.getPage())});
  put(list, answer.initOk());
}

void put(const NoteList& list, wire::Notes::Builder out) {
  out.setCommit(text(list.commit.hex()));
  put_each(list.notes, out.initNotes(list.notes.size()),
           [](const NoteView& note, wire::Notes::Note::Builder element) {
             element.setNote(text(note.content->bytes));
             element.setAuthor(text(note.author));
             element.setTime(to_wire(note.time));
           });
  put_next(list.next, out);
}

void import_messages(Engine& engine, wire::ImportRequest::Reader request,
                     Answer<wire::Imported> answer) {
  const Imported imported =
      ctxvc::import_messages(engine, {.context = view(request.getContext()),
                                      .position = request.getPosition(),
                                      .messages = views(request.getMessages()),
                                      .author = view(request.getAuthor())});
  auto out = answer.initOk();
  out.setAdded(imported.added);
  out.setReplaced(imported.replaced);
  out.setPresent(imported.present);
}

}  // namespace ctxvc::handlers
