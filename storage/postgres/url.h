#pragma once

#include <string>

namespace ctxvc::storage::postgres {

// Throws kInvalid unless libpq reads `url` as it was meant. Its own messages would quote it.
void check_url(const std::string& url);

}  // namespace ctxvc::storage::postgres
