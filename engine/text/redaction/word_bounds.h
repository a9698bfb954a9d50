#pragma once

#include <string_view>

#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

// Whether the text at `at` continues the word or number that comes before it. Always false in
// scripts such as Chinese and Korean, which have no such boundaries.
bool continues_word(std::string_view text, size_t at);

// Whether the span is one or more whole words, and not part of a longer word or e-mail address.
bool is_whole(std::string_view text, Span span);

}  // namespace ctxvc::privacy
