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

// The personal data in `text`, which is folded and has no escapes. `key` is the JSON key it stands
// under, if any: like the words before a number, it can tell a phone number from an order number.
std::vector<Form> find_forms(std::string_view text, std::string_view key, Detectors wanted);

}  // namespace ctxvc::privacy
