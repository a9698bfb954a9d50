#pragma once

#include <string>
#include <string_view>

// The inner loops of a search of a whole store, in vector instructions.
namespace ctxvc::text {

// Appends the ASCII bytes that start `text` to `out`, in lower case and without white space.
// Returns how many it has read.
size_t append_ascii_unspaced(std::string_view text, std::string& out);

// As `text.find_first_of(few, from)`, for a handful of bytes.
size_t find_any_of(std::string_view text, std::string_view few, size_t from);

}  // namespace ctxvc::text
