#pragma once

#include <string_view>

namespace ctxvc {

// Whether this looks like a PostgreSQL URL, or a password in libpq's other notation. Where one is
// given in the wrong place, it must not be quoted, logged or made a file's name.
inline bool is_database_url(std::string_view text) {
  return text.find("://", text.find("postgres")) != text.npos ||
         text.find("password=") != text.npos;
}

}  // namespace ctxvc
