#pragma once

#include "engine/text/redaction/redactor.h"

namespace ctxvc::privacy {

// The name without its copies of the texts, or nothing if it has none. A name has `-` and `_` where
// a sentence has spaces, so `for-ada@example.com` holds that address, and `ada_lovelace` that
// person.
std::optional<std::string> redact_name(const Redactor& texts, std::string_view name);

}  // namespace ctxvc::privacy
