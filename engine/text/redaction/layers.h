#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "engine/text/redaction/span.h"

// A stored value is text under layers of escaping: JSON holds strings, which hold JSON or prose,
// which has escapes of its own. To "peel" is to decode one layer. The redactor and the detectors
// peel values in the same way.
namespace ctxvc::privacy {

// Limits the layers that are decoded. Each costs a pass over the text, and `\u005cu005c...` adds a
// layer with every five bytes.
inline constexpr size_t kLayersMax = 8;

enum class Escapes : uint8_t {
  kJson,
  kWeb,  // URL encoding and HTML's references.
};

// Returns `text` with one layer of escapes decoded, or nothing if it has no escapes. A character
// such as `%` that starts no valid escape is kept.
std::optional<std::string> peel(std::string_view text, Escapes escapes = Escapes::kJson);

struct Peeled {
  std::string text;
  Escapes escapes;
};

// Like `peel`, for prose, which may have escapes of either kind. It decodes JSON escapes if there
// are any, and otherwise web escapes.
std::optional<Peeled> peel_prose(std::string_view text);

// Maps offsets between `text` and the result of `peel(text)`. It only scans forward, so call just
// one of the two methods on an object, with offsets in rising order.
class OffsetMap {
 public:
  OffsetMap(std::string_view text, Escapes escapes) : text_(text), escapes_(escapes) {}

  // Converts a character boundary in the peeled text to the matching offset in `text`.
  size_t original(size_t peeled);
  // Whether this span of `text` holds a byte of an escape.
  bool touches_escape(Span span);

 private:
  // Moves on by one escape or one plain byte, and returns whether it was an escape.
  bool step();

  std::string_view text_;
  Escapes escapes_;
  size_t at_ = 0;
  size_t peeled_ = 0;
  size_t last_escape_end_ = 0;
};

// Whether `text` is a valid JSON object, list or string. A string of digits is just a string.
bool holds_json(std::string_view text);

struct Lexeme {
  enum class Kind { kOpen, kClose, kKey, kString, kNumber, kLiteral };

  Kind kind;
  size_t begin;           // The offset of `text` in the document.
  std::string_view text;  // As written, without quotes.
  std::string_view key;   // The last key before it, as written; empty once an object has ended.

  size_t end() const { return begin + text.size(); }
};

// The lexemes of valid JSON in order, in one pass however deep it is.
class Lexemes {
 public:
  explicit Lexemes(std::string_view valid) : valid_(valid) {}
  std::optional<Lexeme> next();

 private:
  std::string_view valid_;
  std::string_view key_;
  size_t at_ = 0;
};

}  // namespace ctxvc::privacy
