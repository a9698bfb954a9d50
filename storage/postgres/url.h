#pragma once

#include <string>

namespace ctxvc::storage::postgres {

// Throws kInvalid if `url` is malformed or libpq would misread it. libpq's own error messages could
// quote the URL, and so its password. A URL that names another machine must also give an `sslmode`.
void check_url(const std::string& url);

}  // namespace ctxvc::storage::postgres
