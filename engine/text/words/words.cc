#include "engine/text/words/words.h"

#include <absl/strings/ascii.h>

#include "engine/text/folding.h"
#include "engine/text/words/searchable.h"

namespace ctxvc::search {
namespace {

bool is_ascii(char c) { return (c & 0x80) == 0; }
bool is_ascii_letter_or_digit(char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); }

// FNV-1a.
constexpr uint64_t kEmptyHash = 0xCBF29CE484222325;
uint64_t with_byte(uint64_t hash, uint8_t byte) { return (hash ^ byte) * 0x100000001B3; }

// The hash and the length of the ASCII letters and digits that start `text`.
std::pair<uint64_t, size_t> ascii_run(std::string_view text) {
  uint64_t hash = kEmptyHash;
  size_t length = 0;
  for (; length < text.size() && is_ascii_letter_or_digit(text[length]); ++length) {
    hash = with_byte(hash, text[length] | 0x20);  // Digits have this bit already.
  }
  return {hash, length};
}

}  // namespace

uint64_t hash_of_word(std::string_view word) {
  uint64_t hash = kEmptyHash;
  for (const char byte : text::fold(word, text::Spacing::kNone)) hash = with_byte(hash, byte);
  return hash;
}

std::vector<Word> words_of(std::string_view text) {
  using Kind = text::Character::Kind;
  constexpr uint64_t kMark = 0;
  std::vector<Word> words;
  words.reserve(text.size() / 4);
  bool after_unspaced = false;
  for (size_t at = 0, last_end = 0; at < text.size();) {
    const size_t begin = at;
    if (const auto [hash, length] = ascii_run(text.substr(at));
        length > 0 && (at + length == text.size() || is_ascii(text[at + length]))) {
      words.push_back({hash, begin, static_cast<uint32_t>(length)});
      after_unspaced = false;
      at += length;
      if (at < text.size() && text[at] == ' ') ++at;
      continue;
    }
    const text::Character first = text::character_at(text, at);
    at += first.bytes;
    if (is_string_end(text[begin])) words.push_back({kMark, begin});
    const bool is_unspaced = first.kind == Kind::kUnspaced;
    if (!first.is_letter_or_digit() && !is_unspaced && first.kind != Kind::kSymbol) continue;
    for (;;) {
      const text::Character next = text::character_at(text, at);
      if (!next.is_attached() && !(next.is_letter_or_digit() && first.is_letter_or_digit())) break;
      at += next.bytes;
    }
    if (is_unspaced && after_unspaced && begin > last_end) words.push_back({kMark, begin});
    words.push_back({hash_of_word(text.substr(begin, at - begin)), begin,
                     static_cast<uint32_t>(at - begin), is_unspaced});
    after_unspaced = is_unspaced;
    last_end = at;
  }
  return words;
}

}  // namespace ctxvc::search
