#pragma once

#include "engine/context/engine.h"
#include "engine/context/writing/pii_filter.h"
#include "engine/repository/objects/note.h"

namespace ctxvc {

struct NoteInput {
  std::string_view content;  // JSON.
  std::string_view author;
  std::string structure;  // JSON, or empty.
  std::vector<LabelId> labels;
};

struct AttachedNote {
  Note note;
  std::vector<privacy::Detection> cut;  // What the policy's filter has cut from it.
};

// Adds a note on `commit` to the context's batch, under the policy of `main`.
AttachedNote attach_note(Engine& engine, Context& context, Serial commit, Time now,
                         NoteInput input);

}  // namespace ctxvc
