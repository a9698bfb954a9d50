#pragma once

#include "engine/modules/transcript.h"

namespace ctxvc::summaries {

// Makes an extract, which replaces a summary when no model writes one. It has a quotation on each
// line. It continues `earlier`, and keeps the first line and the newest lines that fit.
//
// It quotes no tool's result, because a summary is placed among a prompt's system messages.
std::string extract(std::string_view earlier, std::span<const jobs::MaskedPart> parts,
                    size_t bytes_max);

}  // namespace ctxvc::summaries
