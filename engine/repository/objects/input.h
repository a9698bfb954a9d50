#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

// Checks on what callers send. Each throws kInvalid, and `what` names the input to the user.
namespace ctxvc {

// Non-empty UTF-8 within the limit for names.
void require_name(std::string_view name, std::string_view what);
// The same, but it may be empty.
void require_label(std::string_view label, std::string_view what);
// UTF-8 within the limit for values.
void require_text(std::string_view text, std::string_view what);
// Zero or more, and within the limit.
void require_duration(Duration duration, std::string_view what);

// Returns the JSON as it is stored: without white space between tokens.
std::string checked_json(std::string_view text, std::string_view what);
// The same for a message, which must be an object.
std::string checked_message(std::string_view text, std::string_view what);

}  // namespace ctxvc
