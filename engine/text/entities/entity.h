#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Entities are the specifics that a conversation depends on: ids, amounts, dates and names.
// docs/anchors.md describes them.
namespace ctxvc::entities {

// Limits on the bytes searched in one text, the entities found in it, and the size of one entity.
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
  std::string_view type;  // The name of a pattern, or of the kind. Valid while the patterns exist.
  // One form for all spellings, such as "2027-01-08" or "12.50 EUR". Empty for an alias, and for a
  // date that depends on a day that is not known.
  std::string value;
  size_t begin = 0;  // In bytes.
  size_t end = 0;
  double confidence = kCertain;
  bool is_ahead = false;     // A relative date that falls after the day on which it was said.
  bool is_relative = false;  // The value depends on the day on which it was said.
  bool lacks_year = false;   // The year is a guess.

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

}  // namespace ctxvc::entities
