#pragma once

#include <string>

#include "base/json_view.h"

namespace ctxvc::transcript {

// Whether we know who says a message, and where its words are.
bool is_understood(json::View message);

// A warning if a prompt would show some of the message as JSON text, or would lack its calls or
// results. Otherwise empty.
std::string doubt_about(json::View message);

// The end of a problem's sentence that names the format of a message or record that we don't read,
// such as "; this looks like Pydantic AI's format". Empty if we can't tell.
std::string looks_like(json::View value);

}  // namespace ctxvc::transcript
