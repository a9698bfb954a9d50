#pragma once

#include <string_view>
#include <vector>

#include "engine/text/redaction/detectors.h"
#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

struct Form {
  Detector detector;
  Span span;
};

// Finds the personal data in `text`, which must be folded and have no escapes. `key` is its JSON
// key, if any. Like the words before a number, the key can tell a phone number from an order
// number.
std::vector<Form> find_forms(std::string_view text, std::string_view key, Detectors wanted);

}  // namespace ctxvc::privacy
