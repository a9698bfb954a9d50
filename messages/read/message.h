#pragma once

#include <span>
#include <string>

#include "base/json_view.h"
#include "messages/parts.h"

namespace ctxvc::messages {

// Reads a message of any shape that docs/formats.md lists. Whatever else it meets becomes its JSON
// text. `is_cut` says that forgetting has taken something out of the message. Blank text is left
// out, so the list may be empty.
Parts read_parts(json::View message, bool is_cut = false);

// The start of a message as one line, such as "user: Make it euros."
std::string preview_of(json::View message);

// How a transcript introduces a message.
struct Heading {
  Speaker speaker;
  std::string label;  // "user", "assistant", "system", "tool", or a role that is none of those.
  std::string name;   // The participant's or the tool's. May be empty.
};
Heading heading_of(json::View message, std::span<const Part> parts);

}  // namespace ctxvc::messages
