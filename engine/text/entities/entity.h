#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What a conversation turns on: ids, amounts, dates and names. docs/anchors.md describes them.
namespace ctxvc::entities {

// What is read of one text, what is found in it, and the longest that one find may be.
inline constexpr size_t kTextBytesMax = size_t{64} << 10;
inline constexpr size_t kEntitiesMax = 512;
inline constexpr size_t kEntityBytesMax = 128;

inline constexpr double kCertain = 1;
inline constexpr double kLikely = 0.9;
inline constexpr double kDoubtful = 0.5;

struct Entity {
  // Where two have the same span, the earlier kind wins.
  enum class Kind : uint8_t { kPattern, kAlias, kAmount, kDate };

  Kind kind = Kind::kPattern;
  std::string_view type;  // The name of a pattern, or of the kind. It lasts as long as the rules.
  // One form for all spellings, such as "2027-01-08" or "12.50 EUR". Empty for an alias, and for a
  // date that depends on a day that is not known.
  std::string value;
  size_t begin = 0;  // In bytes.
  size_t end = 0;
  double confidence = kCertain;
  bool is_ahead = false;     // A date that was worked out to be after the day on which it was said.
  bool is_relative = false;  // The value depends on the day on which it was said.

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

}  // namespace ctxvc::entities
