#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

// Checks of callers' input. Each throws kInvalid, with a message that calls the input `what`.
namespace ctxvc {

// Requires non-empty UTF-8 within the size limit for names.
void require_name(std::string_view name, std::string_view what);
// Like `require_name`, but allows the empty string.
void require_optional_name(std::string_view label, std::string_view what);
// Requires UTF-8 within the size limit for values.
void require_text(std::string_view text, std::string_view what);
// Requires a duration from zero to kDurationMax.
void require_duration(Duration duration, std::string_view what);

// Checks JSON, and returns it in its stored form, without white space between tokens.
std::string checked_json(std::string_view text, std::string_view what);
// Like `checked_json`, for a message, which must be an object.
std::string checked_message(std::string_view text, std::string_view what);

}  // namespace ctxvc
