#pragma once

#include "engine/context/writing/ruled_draft.h"

namespace ctxvc {

// Gives the draft these links. Throws kInvalid if the one to `from` closes a cycle, or brings too
// many ancestors.
void relink(RuledDraft& ruled, const std::vector<Link>& links, std::string_view from);

}  // namespace ctxvc
