#include "base/json.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace ctxvc::json {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\bfnrt/";
constexpr std::string_view kEscapeMeanings = "\"\\\b\f\n\r\t/";
constexpr size_t kUnicodeEscapeBytes = 6;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
// Whether the byte is a whole character that needs no escape in a string. It is a lambda so that
// the searches inline it.
constexpr auto is_plain = [](char c) {
  return static_cast<signed char>(c) >= 0x20 && c != '"' && c != '\\';
};

// The offset of the first byte from `at` on that is not plain. Most of a payload is plain text, so
// this tests eight bytes at a time.
size_t end_of_plain(std::string_view text, size_t at) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (uint64_t word = 0; at + sizeof(word) <= text.size(); at += sizeof(word)) {
    std::memcpy(&word, text.data() + at, sizeof(word));
    // Each term sets the high bit of a byte: one that is not ASCII, a control, a quote, a
    // backslash.
    const uint64_t marks = word | (word - kOnes * 0x20) | ((word ^ (kOnes * '"')) - kOnes) |
                           ((word ^ (kOnes * '\\')) - kOnes);
    if ((marks & (kOnes * 0x80)) != 0) break;
  }
  while (at < text.size() && is_plain(text[at])) ++at;
  return at;
}

std::optional<char32_t> unicode_escape(std::string_view text) {
  if (text.size() < kUnicodeEscapeBytes || !text.starts_with("\\u")) return std::nullopt;
  unsigned unit = 0;
  const char* end = text.data() + kUnicodeEscapeBytes;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

// A hint for the common mistakes in almost-valid JSON. `before` is the text up to the error, and
// `rest` is the text from there on.
std::string_view cure_for(std::string_view before, std::string_view rest) {
  constexpr std::pair<std::string_view, std::string_view> kCures[] = {
      {"```", "; remove the Markdown fence"},
      {"//", "; JSON has no comments"},
      {"/*", "; JSON has no comments"},
      {"NaN", "; write null or a string"},
      {"Infinity", "; write null or a string"},
      {"'", "; use straight double quotes"},
      {"\u201C", "; use straight double quotes"},
      {"\u00A0", "; type a plain space for the no-break space"}};
  for (const auto& [start, cure] : kCures) {
    if (rest.starts_with(start)) return cure;
  }
  const bool follows_comma =
      before.substr(0, before.find_last_not_of(" \t\r\n") + 1).ends_with(',');
  return follows_comma && (rest[0] == ']' || rest[0] == '}') ? "; remove the comma before it" : "";
}

// Each method consumes one production, or returns false with the problem recorded.
class Checker {
 public:
  Checker(std::string_view text, size_t depth_max) : text_(text), depth_max_(depth_max) {}

  std::optional<Problem> run() {
    if (value(0)) {
      skip_space();
      if (at_ < text_.size()) expected("nothing after the value");
    }
    return problem_;
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  void skip_space() {
    while (is_space(peek())) ++at_;
  }

  bool stop(std::string reason) {
    problem_ = Problem{at_, std::move(reason)};
    return false;
  }

  bool expected(std::string_view what) {
    if (at_ >= text_.size()) return stop(fmt::format("expected {}, but the text ends", what));
    constexpr size_t kShownBytesMax = 16;
    const std::string_view rest = utf8_prefix(text_.substr(at_), kShownBytesMax);
    return stop(fmt::format("expected {}, but found {}{}", what,
                            in_quotes(rest.substr(0, rest.find_first_of(" \r\n,]}", 1))),
                            cure_for(text_.substr(0, at_), text_.substr(at_))));
  }

  bool value(size_t depth) {
    skip_space();
    const char first = peek();
    if (first == '{' || first == '[') return container(depth + 1);
    if (first == '"') return string();
    if (first == '-' || is_digit(first)) return number();
    for (const std::string_view word : {"true", "false", "null"}) {
      if (text_.substr(at_).starts_with(word)) {
        at_ += word.size();
        return true;
      }
    }
    return expected("a JSON value");
  }

  bool container(size_t depth) {
    if (depth > depth_max_) {
      return stop(fmt::format("nested deeper than the limit of {} levels; flatten it",
                              limits::kJsonDepthMax));
    }
    const bool is_object = text_[at_++] == '{';
    const char close = is_object ? '}' : ']';
    skip_space();
    if (take(close)) return true;
    do {
      if ((is_object && !key()) || !value(depth)) return false;
      skip_space();
    } while (take(','));
    return take(close) || expected(is_object ? "',' or '}'" : "',' or ']'");
  }

  bool key() {
    skip_space();
    if (peek() != '"') return expected("a key in double quotes");
    if (!string()) return false;
    skip_space();
    return take(':') || expected("':'");
  }

  bool string() {
    for (++at_;;) {
      at_ = end_of_plain(text_, at_);
      if (take('"')) return true;
      if (at_ == text_.size()) return expected("a closing quote");
      if (static_cast<unsigned char>(peek()) < 0x20) {
        return stop("a raw control character in a string; escape it, like \\n");
      }
      const bool escape = peek() == '\\';
      decoded_.clear();
      const size_t length =
          escape ? unescape_one(text_.substr(at_), decoded_) : utf8_length(text_.substr(at_));
      if (length == 0) {
        return stop(escape ? "an unknown escape; write a backslash as \\\\"
                           : "a byte that is not UTF-8; save the text as UTF-8");
      }
      at_ += length;
    }
  }

  bool digits() {
    if (!is_digit(peek())) return expected("a digit");
    while (is_digit(peek())) ++at_;
    return true;
  }

  bool number() {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }

  std::string_view text_;
  size_t depth_max_;
  size_t at_ = 0;
  std::string decoded_;
  std::optional<Problem> problem_;
};

}  // namespace

std::optional<Problem> check(std::string_view text, size_t outer_levels) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return Problem{0, "the text is UTF-16; save it as UTF-8"};
  }
  return Checker(text, limits::kJsonDepthMax + outer_levels).run();
}

Place locate(std::string_view text, size_t offset) {
  Place place{1, 1};
  for (const char c : text.substr(0, offset)) {
    if (c == '\n') {
      place = {place.line + 1, 1};
    } else if ((c & 0xC0) != 0x80) {
      ++place.column;
    }
  }
  return place;
}

void require_valid(std::string_view text, std::string_view what, size_t outer_levels) {
  if (const auto problem = check(text, outer_levels)) {
    const Place place = locate(text, problem->offset);
    refuse("{} is not valid JSON: line {}, column {}: {}", what, place.line, place.column,
           problem->reason);
  }
}

size_t string_end(std::string_view valid, size_t open) {
  for (size_t at = open;;) {
    at = valid.find('"', at + 1);
    if (at == std::string_view::npos) return valid.size();
    size_t backslashes = 0;
    while (valid[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at + 1;
  }
}

std::string minify(std::string_view valid) {
  std::string out;
  out.reserve(valid.size());
  for (size_t at = 0; at < valid.size();) {
    const size_t end = valid[at] == '"' ? string_end(valid, at) : at + 1;
    if (!is_space(valid[at])) out.append(valid, at, end - at);
    at = end;
  }
  return out;
}

std::string indent(std::string_view valid) {
  const std::string text = minify(valid);
  std::string out;
  size_t depth = 0;
  const auto new_line = [&] { out.append("\n").append(2 * depth, ' '); };
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const char c = text[at];
    const bool opens = c == '{' || c == '[';
    const bool empty = opens && (text[at + 1] == '}' || text[at + 1] == ']');
    end = c == '"' ? string_end(text, at) : at + (empty ? 2 : 1);
    if (c == '}' || c == ']') {
      --depth;
      new_line();
    }
    out.append(text, at, end - at);
    if (c == ':') out += ' ';
    if (opens && !empty) ++depth;
    if (c == ',' || (opens && !empty)) new_line();
  }
  return out;
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    size_t length =
        byte >= 0x80 ? utf8_length(text) : std::ranges::find_if_not(text, is_plain) - text.begin();
    if (length > 0) {
      out.append(text, 0, length);
    } else if (const size_t escape = kEscapeMeanings.find(text[0]); escape != std::string::npos) {
      out.append(1, '\\').append(1, kEscapeLetters[escape]);
    } else if (byte == 0xED && text.size() >= 3 && (text[1] & 0xE0) == 0xA0 &&
               (text[2] & 0xC0) == 0x80) {
      out += fmt::format("\\u{:04x}", 0xD000 | (text[1] & 0x3F) << 6 | (text[2] & 0x3F));
      length = 3;
    } else {
      out += fmt::format("\\u{:04x}", byte < 0x20 ? byte : 0xFFFD);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  out += '"';
}

std::string quote(std::string_view text) {
  std::string out;
  append_quoted(out, text);
  return out;
}

size_t unescape_one(std::string_view text, std::string& out) {
  if (text.size() < 2 || text[0] != '\\') return 0;
  if (const size_t escape = kEscapeLetters.find(text[1]); escape != std::string::npos) {
    out += kEscapeMeanings[escape];
    return 2;
  }
  const auto unit = unicode_escape(text);
  if (!unit) return 0;
  if (*unit >= 0xD800 && *unit < 0xDC00) {
    const auto low = unicode_escape(text.substr(kUnicodeEscapeBytes));
    if (low && *low >= 0xDC00 && *low < 0xE000) {
      append_utf8(out, 0x10000 + ((*unit - 0xD800) << 10) + (*low - 0xDC00));
      return 2 * kUnicodeEscapeBytes;
    }
  }
  append_utf8(out, *unit);
  return kUnicodeEscapeBytes;
}

std::string with_strings(std::string_view valid, const StringEdit& edit) {
  std::string out;
  size_t kept = 0;
  for (size_t open = 0, end = 0; (open = valid.find('"', end)) != valid.npos;) {
    end = string_end(valid, open);
    if (const auto edited = edit(valid.substr(open, end - open))) {
      out.append(valid, kept, open - kept).append(*edited);
      kept = end;
    }
  }
  return out.append(valid, kept);
}

std::string with_whole_characters(std::string_view valid) {
  std::string out;
  for (size_t at = 0; (at = valid.find('\\')) != std::string_view::npos;) {
    std::string character;
    const size_t length = std::max<size_t>(unescape_one(valid.substr(at), character), 1);
    out.append(valid, 0, at)
        .append(is_utf8(character) ? valid.substr(at, length) : kReplacementCharacter);
    valid.remove_prefix(at + length);
  }
  return out.append(valid);
}

}  // namespace ctxvc::json
