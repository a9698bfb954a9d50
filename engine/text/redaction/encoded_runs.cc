#include "engine/text/redaction/encoded_runs.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace ctxvc::privacy {

bool EncodedRuns::holds_by_chance(Span span) {
  constexpr size_t kChanceBytesMax = 7;
  if (span.end - span.begin > kChanceBytesMax) return false;
  return std::ranges::any_of(alphabets_, [&](Alphabet& alphabet) {
    if (span.begin >= alphabet.last_run.end) measure_around(span.begin, alphabet);
    return alphabet.is_encoded && span.end <= alphabet.last_run.end;
  });
}

void EncodedRuns::measure_around(size_t at, Alphabet& alphabet) const {
  constexpr size_t kEncodedBytesMin = 128;
  const auto is_digit = [&](size_t place) {
    const char c = text_[place];
    return absl::ascii_isalnum(c) || c == alphabet.signs[0] || c == alphabet.signs[1];
  };
  Span& span = alphabet.last_run = {at, at + 1};
  alphabet.is_encoded = false;
  if (!is_digit(at)) return;
  while (span.begin > 0 && is_digit(span.begin - 1)) --span.begin;
  while (span.end < text_.size() && is_digit(span.end)) ++span.end;
  // A long path, slug or number is usually in one case, and base64 never is.
  const std::string_view run = text_.substr(span.begin, span.end - span.begin);
  alphabet.is_encoded = run.size() >= kEncodedBytesMin &&
                        std::ranges::any_of(run, absl::ascii_isupper) &&
                        std::ranges::any_of(run, absl::ascii_islower);
}

}  // namespace ctxvc::privacy
