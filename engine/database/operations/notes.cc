#include "engine/repository/history/notes.h"

#include "base/json_writer.h"
#include "engine/context/writing/note.h"
#include "engine/database/database.h"
#include "engine/repository/history/job_commits.h"
#include "engine/repository/history/page.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"
#include "engine/repository/objects/note.h"
#include "engine/repository/request_ids.h"

namespace ctxvc {
namespace {

NoteView view_of(Values& values, const Note& note) {
  return {values.get(note.content), std::string(values.text(note.author)), note.time};
}

NoteList list(const Transaction& transaction, const NoteRequest& request) {
  Context& context = *transaction;
  const std::vector<uint64_t> cursor =
      request.page.empty()
          ? std::vector<uint64_t>{raw(commit_meant(context, request.rev, transaction.now())
                                          ->serial),
                                  0}
          : read_page_cursor(context, request.page, 2);
  NoteList list{context.commit(Serial{cursor[0]})->id};
  PageBudget budget;
  read_notes(context, Serial{cursor[0]}, Serial{cursor[1]}, [&](Serial serial, const Note& stored) {
    if (budget.full()) {
      list.next = page_cursor(context, {cursor[0], raw(serial)});
      return false;
    }
    NoteView note = view_of(context.values(), stored);
    budget.spend(note.content->bytes.size() + note.author.size());
    if (!note.content->gone()) list.notes.push_back(std::move(note));
    return true;
  });
  return list;
}

}  // namespace

NoteList Database::notes(const NoteRequest& request) {
  return engine_.run([&]() -> NoteList {
    Transaction transaction = repository_->open(request.context);
    if (request.note.empty()) return list(transaction, request);

    require_optional_name(request.author, "the author");
    const std::array<std::string_view, 3> identity = {"note", request.rev, request.note};
    if (const auto done = find_repeat(*repository_, transaction, request.context,
                                      request.request_id, {identity})) {
      return {done->commit};
    }
    const CommitPtr commit = commit_meant(*transaction, request.rev, transaction.now());
    const auto [note, cut] = attach_note(engine_, *transaction, commit->serial, transaction.now(),
                                         {request.note, request.author});
    remember_request(*repository_, transaction, request.request_id, {identity}, {*commit, {}, cut});
    transaction.save();
    return {commit->id, {view_of(transaction->values(), note)}};
  });
}

NoteList Database::feedback(const FeedbackRequest& request) {
  require_text(request.text, "the feedback's text");
  require_optional_name(request.key, "the feedback's key");
  json::Object body = json::Object().add("kind", kFeedbackKindNames.at(raw(request.kind)));
  body.add_if_any("text", request.text).add_if_any("key", request.key);
  const std::string note = json::Object().add("feedback", body).json();

  return engine_.run([&] {
    NoteList added =
        notes({request.context, request.rev, note, request.author, request.request_id});
    if (added.notes.empty()) return added;  // It is a retry, and was counted the first time.
    const Transaction transaction = repository_->lock(request.context);
    if (const CommitPtr reply = transaction ? find_commit(*transaction, added.commit) : nullptr) {
      for (const auto& each : modules_)
        each->observe_feedback(transaction, *reply, request.kind == FeedbackKind::kSuccess);
    }
    return added;
  });
}

}  // namespace ctxvc
