#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ctxvc {

// One of the ways in which libraries write base64 into a JSON string. An attachment's placeholder
// records it, so that a message reads back as it came. The numbers are stored.
enum class Base64Spelling : uint16_t { kPlain = 0 };

struct SpelledBytes {
  std::string bytes;
  Base64Spelling spelling;
};

// `spelled` is the inside of a JSON string, with its escapes. Empty unless `spell_base64` can give
// that very text again.
std::optional<SpelledBytes> read_base64(std::string_view spelled);
std::string spell_base64(std::string_view bytes, Base64Spelling spelling);

}  // namespace ctxvc
