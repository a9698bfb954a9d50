#include "engine/context/writing/note.h"

#include "engine/context/reading/reading.h"
#include "engine/context/writing/pii_filter.h"
#include "engine/repository/history/draft.h"
#include "engine/repository/history/notes.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {

AttachedNote attach_note(Engine& engine, Context& context, Serial commit, Time now,
                         NoteInput input) {
  const PolicyPtr policy = Reading(engine, context, resolve(context, kMainBranch, now)).policy();
  PiiFilter pii_filter(context, *policy);
  std::string content = checked_json(input.content, "the note");
  pii_filter.pass(content, "the note");
  NewValues values(context);
  Note note{now, values.share(input.author), values.add(std::move(content))};
  note.digest = context.values().get(note.content)->digest();
  note.structure = values.add(std::move(input.structure), Value::Kind::kStructure);
  note.labels = std::move(input.labels);
  const Serial serial = values.keep();
  write_journal(context, {.serial = serial, .time = now, .notices = pii_filter.notices()});
  put_note(context, commit, serial, note);
  context.renew_lease(now);
  return {std::move(note), pii_filter.cut()};
}

}  // namespace ctxvc
