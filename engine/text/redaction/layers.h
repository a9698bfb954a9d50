#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "engine/text/redaction/span.h"

// A stored value is text under layers of escaping: JSON holds strings, which hold JSON or prose,
// which has escapes of its own. The redactor and the detectors peel them the same way.
namespace ctxvc::privacy {

// Each layer costs a pass, and `\u005cu005c...` would otherwise ask for one every five bytes.
inline constexpr size_t kLayersMax = 8;

enum class Escapes : uint8_t {
  kJson,
  kWeb,  // URL encoding and HTML's references.
};

// `text` with one layer of escapes decoded. A sign that starts no escape stays. Empty if there was
// nothing to decode.
std::optional<std::string> peel(std::string_view text, Escapes escapes = Escapes::kJson);

struct Peeled {
  std::string text;
  Escapes escapes;
};

// The same for prose, which may have escapes of either kind. JSON's come off first.
std::optional<Peeled> peel_prose(std::string_view text);

// Relates `text` to what `peel` makes of it. Use one object for one of its methods, and give it
// offsets in rising order.
class OffsetMap {
 public:
  OffsetMap(std::string_view text, Escapes escapes) : text_(text), escapes_(escapes) {}

  // Takes an offset between two peeled characters back to `text`.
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
  size_t begin;           // Of `text`, in the document.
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
