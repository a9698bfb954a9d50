#pragma once

#include <string_view>

#include "cli/page.h"

namespace ctxvc::cli {

// Prints a message, which is valid JSON, as an entry in a chat: who speaks, then what they say,
// call or return. A shape that messages/parts.h doesn't know is shown as JSON.
// Each line starts with `margin`, and takes its style if it has one.
void print_message(Page& page, std::string_view message, const Span& margin = "");

}  // namespace ctxvc::cli
