#pragma once

#include <string>
#include <string_view>

namespace ctxvc::privacy {

// Decodes the character that starts `text` in URL encoding (%C3%A9) or as an HTML reference
// (&eacute; or &#233;) onto `out`, and returns how many bytes it took. Returns 0 and writes nothing
// if `text` starts with neither.
size_t unescape_web(std::string_view text, std::string& out);

}  // namespace ctxvc::privacy
