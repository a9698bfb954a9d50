#pragma once

#include "engine/context/writing/ruled_draft.h"

namespace ctxvc {

// Replaces the draft's links. Throws kInvalid if the link to `from` would make a cycle, or exceed
// the limit on ancestors.
void relink(RuledDraft& ruled, const std::vector<Link>& links, std::string_view from);

}  // namespace ctxvc
