#pragma once

#include <span>

#include "base/json_view.h"
#include "engine/context/writing/ruled_draft.h"

namespace ctxvc::graph {

// How a checkpoint's messages differ from its parent's.
struct MessageEdit {
  // The parent's messages that go. If it is not given, they all do.
  std::optional<std::vector<ValueId>> drop;
  // What takes their place, or else follows the rest: JSON objects, and numbers of stored messages.
  std::vector<json::View> add;
};

struct EditedMessages {
  std::vector<ValueId> added;  // For each of `add`.
  bool are_as_given = true;    // Whether each object is stored unchanged.
};

// Makes the draft's messages those of `parent` with the edit applied, with few changes. With
// `keeps_cuts`, a message that was cut in `parent` stays so. `is_drafts_own` says that the draft
// starts with the messages of `parent`. A new message that is one of `recent` is not stored again.
EditedMessages edit_messages(RuledDraft& ruled, const State::Messages& parent, bool is_drafts_own,
                             const MessageEdit& edit, bool keeps_cuts,
                             std::span<const ValueId> recent);

}  // namespace ctxvc::graph
