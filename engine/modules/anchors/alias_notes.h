#pragma once

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/part_renderer.h"

namespace ctxvc::anchors {

// Returns a line of the prompt for each spelling in the last few user messages that the current
// alias table knows.
std::vector<std::string> alias_notes(const Reading& reading, const policy::Policy& policy,
                                     const render::PartRenderer& part_renderer);

}  // namespace ctxvc::anchors
