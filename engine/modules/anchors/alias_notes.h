#pragma once

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/part_renderer.h"

namespace ctxvc::anchors {

// A line for each spelling in the users' last few messages that the alias table knows now.
std::vector<std::string> alias_notes(const Reading& reading, const policy::Policy& policy,
                                     const render::PartRenderer& part_renderer);

}  // namespace ctxvc::anchors
