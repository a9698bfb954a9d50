#pragma once

#include "engine/modules/transcript.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::summaries {

// The ids that the lexicon's patterns and aliases find in the summarised messages, as JSON:
// `{"said": [...], "from_tools": [...]}`, or empty if there are none. It adds to `earlier`, which
// has the same form. If they don't all fit, `said` has priority over `from_tools`, and newer ids
// over older.
std::string kept_ids(const entities::Lexicon& lexicon, const jobs::Mask& mask,
                     std::string_view earlier, std::span<const jobs::MaskedPart> parts,
                     size_t bytes_max);

}  // namespace ctxvc::summaries
