#pragma once

#include "engine/modules/transcript.h"

namespace ctxvc::summaries {

// What stands in for a summary where no model writes one: a quotation on each line. It carries on
// from `earlier`, and keeps the first line and the newest that fit.
//
// It quotes no tool's result, since a summary stands among a prompt's system messages.
std::string extract(std::string_view earlier, std::span<const jobs::MaskedPart> parts,
                    size_t bytes_max);

}  // namespace ctxvc::summaries
