#pragma once

#include "engine/reading/reading.h"
#include "engine/render/press.h"

namespace ctxvc::render {

// A line for each spelling in the users' last few messages that the alias table knows now.
std::vector<std::string> alias_notes(const Reading& reading, const policy::Policy& policy,
                                     const Press& press);

}  // namespace ctxvc::render
