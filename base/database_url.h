#pragma once

#include <string_view>

namespace ctxvc {

// Whether `text` looks like a PostgreSQL URL, or holds a password in libpq's key=value notation. If
// such a text is given in the wrong place, it must not be quoted, logged or used as a file name.
inline bool is_database_url(std::string_view text) {
  return text.find("://", text.find("postgres")) != text.npos ||
         text.find("password=") != text.npos;
}

}  // namespace ctxvc
