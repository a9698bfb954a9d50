#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

// Recognises personal data by its form. Thread-safe, and linear in the size of the text.
namespace ctxvc::privacy {

enum class Detector { kPhone, kEmail, kCard, kNationalId };
inline constexpr size_t kDetectorCount = 4;
using Detectors = std::bitset<kDetectorCount>;

// As a policy writes it: phone, email, card, national_id.
std::string_view name_of(Detector detector);

struct Detection {
  Detector detector;
  // The text with its escapes decoded, which is the form that a `Redactor` takes.
  std::string text;
};

// Returns each distinct text once. `value` is a stored value: JSON, or else plain text.
std::vector<Detection> detect(std::string_view value, Detectors wanted);

}  // namespace ctxvc::privacy
