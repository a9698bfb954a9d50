#pragma once

#include <string_view>

#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

// Whether a reader would take the text at `at` to go on with the word, number or e-mail address
// that comes before it. Scripts such as Chinese and Korean have no such rule, so they never do.
bool continues_word(std::string_view text, size_t at);

// Whether the span is a word or several, and no part of a longer one.
bool is_whole(std::string_view text, Span span);

}  // namespace ctxvc::privacy
