#include "engine/operations/notes.h"

#include "engine/history/keys.h"
#include "engine/history/note.h"
#include "engine/history/revision.h"
#include "engine/input.h"
#include "engine/operations/page.h"
#include "engine/operations/request_ids.h"
#include "engine/operations/write.h"
#include "engine/upkeep/commits.h"

namespace ctxvc {
namespace {

NoteView view_of(Values& values, const Note& note) {
  return {values.get(note.content), std::string(values.text(note.author)), note.time};
}

NoteList list(const Handle& handle, const NoteRequest& request) {
  Context& context = *handle;
  const std::vector<uint64_t> cursor =
      request.page.empty()
          ? std::vector<uint64_t>{raw(upkeep::commit_meant(context, request.rev, handle.now())
                                          ->serial),
                                  0}
          : read_page_cursor(context, request.page, 2);
  NoteList list{context.commit(Serial{cursor[0]})->id};
  PageBudget budget;
  context.store().scan({keys::of(context.id(), keys::Row::kNote, cursor[0], cursor[1]),
                        keys::of(context.id(), keys::Row::kNote, cursor[0] + 1)},
                       [&](std::string_view key, std::string_view row) {
                         if (budget.full()) {
                           list.next = page_cursor(context, {cursor[0], keys::last_number(key)});
                           return false;
                         }
                         NoteView note = view_of(context.values(), Note::decode(row));
                         budget.spend(note.content->bytes.size() + note.author.size());
                         if (!note.content->gone()) list.notes.push_back(std::move(note));
                         return true;
                       });
  return list;
}

}  // namespace

NoteList notes(Engine& engine, const NoteRequest& request) {
  Handle handle = engine.open(request.context);
  if (request.note.empty()) return list(handle, request);

  require_label(request.author, "the author");
  const std::array<std::string_view, 3> identity = {"note", request.rev, request.note};
  if (const auto done =
          find_repeat(engine, handle, request.context, request.request_id, {identity})) {
    return {done->commit};
  }
  const CommitPtr commit = upkeep::commit_meant(*handle, request.rev, handle.now());
  const PolicyPtr policy =
      Reading(engine, *handle, resolve(*handle, kMainBranch, handle.now())).policy();
  Screen screen(*handle, *policy);
  std::string content = checked_json(request.note, "the note");
  screen.pass(content, "the note");
  NewValues values(*handle);
  Note note{handle.now(), values.share(request.author), values.add(std::move(content))};
  note.digest = handle->values().get(note.content)->digest();
  const Serial serial = values.keep();
  write_journal(*handle, {.serial = serial, .time = note.time, .notices = screen.notices()});
  handle->batch().put(keys::of(handle->id(), keys::Row::kNote, commit->serial, serial),
                      note.encode());
  handle->edit_header().lease.renewed_at = handle.now();
  remember_request(engine, handle, request.request_id, {identity}, {*commit, {}, &screen});
  handle.save();
  return {commit->id, {view_of(handle->values(), note)}};
}

}  // namespace ctxvc
