#include "engine/repository/history/notes.h"

#include "engine/repository/format/keys.h"

namespace ctxvc {

void put_note(Context& context, Serial commit, Serial serial, const Note& note) {
  context.batch().put(keys::of(context.id(), keys::Row::kNote, commit, serial), note.encode());
}

void read_notes(const Context& context, Serial commit, Serial first,
                const std::function<bool(Serial, const Note&)>& visit) {
  context.rows().scan({keys::of(context.id(), keys::Row::kNote, commit, first),
                       keys::of(context.id(), keys::Row::kNote, next(commit))},
                      [&](std::string_view key, std::string_view row) {
                        return visit(Serial{keys::last_number(key)}, Note::decode(row));
                      });
}

void read_all_notes(const Context& context,
                    const std::function<bool(Serial commit, Serial own, const Note&)>& visit) {
  context.rows().scan(keys::under(keys::of(context.id(), keys::Row::kNote)),
                      [&](std::string_view key, std::string_view row) {
                        const Serial own{keys::last_number(key)};
                        key.remove_suffix(sizeof(Serial));
                        return visit(Serial{keys::last_number(key)}, own, Note::decode(row));
                      });
}

}  // namespace ctxvc
