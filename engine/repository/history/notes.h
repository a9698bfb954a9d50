#pragma once

#include <functional>

#include "engine/repository/history/context.h"
#include "engine/repository/objects/note.h"

namespace ctxvc {

// Adds a note on `commit` to the context's batch. `serial` is the one that its values were given.
void put_note(Context& context, Serial commit, Serial serial, const Note& note);

// Visits a commit's notes from the serial `first` on, oldest first, until `visit` returns false.
void read_notes(const Context& context, Serial commit, Serial first,
                const std::function<bool(Serial, const Note&)>& visit);
// Like `read_notes`, for the notes of all commits, in the order of their commits.
void read_all_notes(const Context& context,
                    const std::function<bool(Serial commit, Serial own, const Note&)>& visit);

}  // namespace ctxvc
