#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ctxvc::search {

struct Word {
  uint64_t hash;  // Of its folded form. Zero for a mark.
  size_t begin;   // In bytes.
  uint32_t size = 0;
  bool is_unspaced = false;

  bool is_mark() const { return hash == 0; }
  size_t end() const { return begin + size; }
  std::string_view in(std::string_view text) const { return text.substr(begin, size); }
};

// A word is a run of letters and digits, or one symbol, or one character of a script that doesn't
// set its words apart. Between the others come marks, which a phrase must have too: at the end of
// a string, and where such characters are not adjacent.
std::vector<Word> words_of(std::string_view text);

// What `Word::hash` is for this text.
uint64_t hash_of_word(std::string_view word);

}  // namespace ctxvc::search
