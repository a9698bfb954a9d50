#pragma once

#include "engine/modules/transcript.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::summaries {

// What the lexicon's patterns and aliases find in the messages that a summary stands for, as JSON:
// `{"said": [...], "from_tools": [...]}`, or empty if there is nothing. It carries on from
// `earlier`, which is of the same form. The newest stay, and those that were said before the rest.
std::string kept_ids(const entities::Lexicon& lexicon, const jobs::Mask& mask,
                     std::string_view earlier, std::span<const jobs::MaskedPart> parts,
                     size_t bytes_max);

}  // namespace ctxvc::summaries
