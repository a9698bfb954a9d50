#include "base/error.h"
#include "engine/database/database.h"
#include "engine/repository/objects/input.h"
#include "messages/speaker.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/service/handlers/quick.h"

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
                                      views(request.getReliedOn())},
                       .tools = view(request.getTools()),
                       .settings = view(request.getSettings())};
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

// For a write that makes no commit. The label goes first, so that nothing is stored without it.
template <typename Request>
void label_first(Database& database, Request request) {
  const Subjects subjects = subjects_from(request.getAbout());
  if (!subjects.ids.empty())
    database.label({.context = view(request.getContext()), .subjects = subjects});
}

void edit_refs(Database& database, RefKind kind, wire::RefRequest::Reader request,
               Answer<wire::Refs> answer) {
  if (request.getName().size() > 0) label_first(database, request);
  const auto outcome = database.refs({.kind = kind,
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

void commit(Database& database, wire::CommitRequest::Reader request,
            Answer<wire::Committed> answer) {
  const Outcome<Turn> outcome = database.turn(
      {.commit = commit_from(request),
       .render = request.hasRender()
                     ? std::optional(options_from(request.getRender(), request.getWithin()))
                     : std::nullopt,
       .read = request.getRead(),
       .since = view(request.getSince()),
       .epoch = request.getEpoch()});
  const Turn* turn = unless_conflict(outcome, answer);
  if (turn == nullptr) return;
  auto out = answer.initOk();
  put(turn->committed, out);
  put_prompt_of(*turn, out);
  if (turn->state) put(*turn->state, out.initState());
}

void set(Database& database, wire::SetRequest::Reader request, Answer<wire::Committed> answer) {
  put(database.commit({.context = view(request.getContext()),
                       .options = options_from(request.getOptions()),
                       .set = {fact_from(request.getFact())},
                       .next_turn = request.getNextTurn()}),
      answer);
}

void unset(Database& database, wire::FactRequest::Reader request, Answer<wire::Committed> answer) {
  put(database.commit({.context = view(request.getContext()),
                       .options = options_from(request.getOptions()),
                       .remove = {view(request.getKey())},
                       .source = view(request.getSource()),
                       .strict = true}),
      answer);
}

void append(Database& database, wire::AppendRequest::Reader request,
            Answer<wire::Committed> answer) {
  require_name(view(request.getRole()), "the role");
  const std::string message =
      messages::plain_message(view(request.getRole()), view(request.getText()));
  put(database.commit({.context = view(request.getContext()),
                       .options = options_from(request.getOptions()),
                       .append = {message},
                       .next_turn = request.getNextTurn()}),
      answer);
}

void merge(Database& database, wire::MergeRequest::Reader request, Answer<wire::Committed> answer) {
  put(database.merge(merge_from(request)), answer);
}

void revert(Database& database, wire::MergeRequest::Reader request,
            Answer<wire::Committed> answer) {
  put(database.revert(merge_from(request)), answer);
}

void rollback(Database& database, wire::MergeRequest::Reader request,
              Answer<wire::Committed> answer) {
  put(database.rollback(merge_from(request)), answer);
}

void inherit(Database& database, wire::InheritRequest::Reader request,
             Answer<wire::Committed> answer) {
  put(database.inherit({view(request.getContext()), view(request.getFrom()), view(request.getRev()),
                        request.getRemove(), options_from(request.getOptions()),
                        view(request.getCanary()), request.getPercent(), request.getShadow()}),
      answer);
}

void branch(Database& database, wire::RefRequest::Reader request, Answer<wire::Refs> answer) {
  edit_refs(database, RefKind::kBranch, request, answer);
}

void tag(Database& database, wire::RefRequest::Reader request, Answer<wire::Refs> answer) {
  edit_refs(database, RefKind::kTag, request, answer);
}

void note(Database& database, wire::NoteRequest::Reader request, Answer<wire::Notes> answer) {
  if (request.hasNote()) label_first(database, request);
  const NoteList list = database.notes({.context = view(request.getContext()),
                                        .rev = view(request.getRev()),
                                        .note = view(request.getNote()),
                                        .author = view(request.getAuthor()),
                                        .request_id = view(request.getRequestId()),
                                        .page = view(request.getPage())});
  put(list, answer.initOk());
}

void import_messages(Database& database, wire::ImportRequest::Reader request,
                     Answer<wire::Imported> answer) {
  ImportRequest run{.context = view(request.getContext()),
                    .position = request.getPosition(),
                    .messages = views(request.getMessages()),
                    .author = view(request.getAuthor()),
                    .subjects = subjects_from(request.getAbout())};
  for (const int64_t time : request.getTimes()) run.times.push_back(time_from(time));
  for (const auto event : request.getEvents()) {
    run.events.push_back({event.getPosition(), event.getNumber(), time_from(event.getTime()),
                          wire::copy(event.getMessage()), optional_from(event.getRewindTo()),
                          wire::copy(event.getTools()), wire::copy(event.getSettings())});
  }
  const Imported imported = database.import_messages(run);
  auto out = answer.initOk();
  out.setAdded(imported.added);
  out.setReplaced(imported.replaced);
  out.setPresent(imported.present);
  if (!imported.branches.empty())
    put(imported.branches, out.initBranches(imported.branches.size()));
}

void feedback(Database& database, wire::FeedbackRequest::Reader request,
              Answer<wire::Notes> answer) {
  using enum FeedbackKind;
  const auto kind =
      choice_from(request.getKind(), {kSuccess, kFailure, kWrongFact, kMissedStep, kWrongTone});
  if (!kind) {
    refuse(
        "the feedback has no kind; give success, failure, wrong_fact, missed_step or wrong_tone");
  }
  label_first(database, request);
  const NoteList added = database.feedback({.context = view(request.getContext()),
                                            .kind = *kind,
                                            .rev = view(request.getRev()),
                                            .text = view(request.getText()),
                                            .key = view(request.getKey()),
                                            .author = view(request.getAuthor()),
                                            .request_id = view(request.getRequestId())});
  put(added, answer.initOk());
}

}  // namespace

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

void add_writes(Handlers& handlers) {
  handlers.add("commit", commit, is_quick_commit);
  handlers.add("set", set, is_quick_write);
  handlers.add("unset", unset, is_quick_write);
  handlers.add("append", append, is_quick_write);
  handlers.add("merge", merge);
  handlers.add("revert", revert);
  handlers.add("rollback", rollback);
  handlers.add("inherit", inherit);
  handlers.add("branch", branch);
  handlers.add("tag", tag);
  handlers.add("note", note);
  handlers.add("feedback", feedback);
  handlers.add("import", import_messages);
}

}  // namespace ctxvc::handlers
