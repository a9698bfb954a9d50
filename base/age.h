#pragma once

#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

namespace ctxvc {

// Parses an age past which data is destroyed. It reads like any duration, except that `6m` is
// refused: a user who meant six months would lose all but the last six minutes.
inline Duration parse_age(std::string_view text) {
  const Duration age = parse_duration(text);
  const size_t unit = text.find_first_not_of("0123456789. ");
  if (unit != text.npos && (text[unit] == 'm' || text[unit] == 'M') &&
      text.find_first_not_of(' ', unit + 1) == text.npos) {
    refuse("{} could be minutes or months; write days, like 180d, or seconds, like 360s",
           in_quotes(text));
  }
  return age;
}

}  // namespace ctxvc
