#include "engine/text/redaction/layers.h"

#include <algorithm>

#include "base/json.h"
#include "engine/text/redaction/web_escapes.h"
#include "engine/text/simd/ascii.h"

namespace ctxvc::privacy {
namespace {

constexpr std::string_view kSpace = " \n\r\t";
constexpr size_t kNowhere = std::string_view::npos;

size_t next_sign(std::string_view text, size_t from, Escapes escapes) {
  if (escapes == Escapes::kJson) return text.find('\\', from);
  return text::find_any_of(text, kWebEscapeSigns, from);
}

size_t unescape(std::string_view text, Escapes escapes, std::string& out) {
  return escapes == Escapes::kJson ? json::unescape_one(text, out) : unescape_web(text, out);
}

}  // namespace

std::optional<std::string> peel(std::string_view text, Escapes escapes) {
  size_t sign = next_sign(text, 0, escapes);
  if (sign == kNowhere) return std::nullopt;
  std::string out;
  out.reserve(text.size());
  size_t copied = 0;
  while (sign != kNowhere) {
    out.append(text, copied, sign - copied);
    copied = sign + unescape(text.substr(sign), escapes, out);
    sign = next_sign(text, std::max(copied, sign + 1), escapes);
  }
  if (copied == out.size()) return std::nullopt;  // Every escape is longer than its meaning.
  return std::move(out.append(text, copied));
}

std::optional<Peeled> peel_prose(std::string_view text) {
  for (const Escapes escapes : {Escapes::kJson, Escapes::kWeb}) {
    if (auto peeled = peel(text, escapes)) return Peeled{std::move(*peeled), escapes};
  }
  return std::nullopt;
}

bool OffsetMap::step() {
  std::string character;
  const size_t length = unescape(text_.substr(at_), escapes_, character);
  at_ += std::max<size_t>(length, 1);
  peeled_ += std::max<size_t>(character.size(), 1);
  return length > 0;
}

size_t OffsetMap::original(size_t peeled) {
  while (peeled_ < peeled) step();
  return at_;
}

bool OffsetMap::touches_escape(Span span) {
  while (at_ < span.end) {
    if (step()) last_escape_end_ = at_;
  }
  return last_escape_end_ > span.begin;
}

bool holds_json(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpace);
  if (first == kNowhere) return false;
  return (text[first] == '{' || text[first] == '[' || text[first] == '"') && !json::check(text);
}

std::optional<Lexeme> Lexemes::next() {
  using enum Lexeme::Kind;
  const size_t begin = valid_.find_first_not_of(",: \n\r\t", at_);
  if (begin == kNowhere) return std::nullopt;
  const char first = valid_[begin];
  if (first == '"') {
    at_ = json::string_end(valid_, begin);
    const std::string_view text = valid_.substr(begin + 1, at_ - begin - 2);
    const size_t after = valid_.find_first_not_of(kSpace, at_);
    if (after == kNowhere || valid_[after] != ':') return Lexeme{kString, begin + 1, text, key_};
    key_ = text;
    return Lexeme{kKey, begin + 1, text, {}};
  }
  const bool opens = first == '{' || first == '[';
  if (opens || first == '}' || first == ']') {
    at_ = begin + 1;
    if (first == '}') key_ = {};
    return Lexeme{opens ? kOpen : kClose, begin, valid_.substr(begin, 1), key_};
  }
  at_ = std::min(valid_.find_first_of(",]} \n\r\t", begin), valid_.size());
  return Lexeme{first >= 'a' ? kLiteral : kNumber, begin, valid_.substr(begin, at_ - begin), key_};
}

}  // namespace ctxvc::privacy
