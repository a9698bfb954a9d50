#pragma once

#include "engine/upkeep/transcript.h"

namespace ctxvc::upkeep {

// What the policy's patterns and aliases find in the messages that a summary stands for, as JSON:
// `{"said": [...], "from_tools": [...]}`, or empty if there is nothing. It carries on from
// `earlier`, which is of the same form. The newest stay, and those that were said before the rest.
std::string kept_ids(const Reading& reading, const policy::Policy& policy, const Mask& mask,
                     std::string_view earlier, std::span<const Remark> remarks, size_t bytes_max);

}  // namespace ctxvc::upkeep
