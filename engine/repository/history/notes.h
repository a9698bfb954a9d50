#pragma once

#include <functional>

#include "engine/repository/history/context.h"
#include "engine/repository/objects/note.h"

namespace ctxvc {

// `serial` is the one that the note's values took.
void put_note(Context& context, Serial commit, Serial serial, const Note& note);

// Visits a commit's notes from the serial `first` on, oldest first, until `visit` returns false.
void read_notes(const Context& context, Serial commit, Serial first,
                const std::function<bool(Serial, const Note&)>& visit);
// The same for the notes of all commits, by commit.
void read_all_notes(const Context& context,
                    const std::function<bool(Serial commit, const Note&)>& visit);

}  // namespace ctxvc
