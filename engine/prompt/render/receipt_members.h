#pragma once

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/json_view.h"

// Reads the members of a receipt, which comes from a caller. Each throws kInvalid.
namespace ctxvc::render {

[[noreturn]] inline void refuse_member(std::string_view key) {
  refuse("the receipt has no valid \"{}\"; pass it on exactly as `render` returned it", key);
}

// `key` is what the error calls the value.
inline uint64_t whole_number_in(json::View value, std::string_view key) {
  const std::string_view digits = value.raw();
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) refuse_member(key);
  return number;
}

inline uint64_t number_at(json::View object, std::string_view key) {
  return whole_number_in(object[key], key);
}

template <typename Id>
Id id_at(json::View object, std::string_view key) {
  Id id;
  const std::optional<std::string> bytes = from_hex(object[key].text());
  if (!bytes || bytes->size() != id.bytes.size()) refuse_member(key);
  std::ranges::copy(*bytes, id.bytes.begin());
  return id;
}

}  // namespace ctxvc::render
