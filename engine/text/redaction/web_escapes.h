#pragma once

#include <string>
#include <string_view>

namespace ctxvc::privacy {

// The bytes that can start one of the escapes below.
inline constexpr std::string_view kWebEscapeSigns = "%&\\<\x1B";

// Decodes the character that starts `text` onto `out`, and returns how many bytes it took. It may
// be in URL encoding (%C3%A9), an HTML reference (&eacute; or &#233;), punctuation after a
// backslash as in Markdown, or a change of style. Returns 0 and writes nothing if it is none of
// these.
size_t unescape_web(std::string_view text, std::string& out);

}  // namespace ctxvc::privacy
