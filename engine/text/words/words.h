#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// From stored JSON to the words that a search compares.
namespace ctxvc::search {

// Stands between the strings of one value, so that no phrase runs from one into the next.
inline constexpr char kStringEnd = '\0';

// What a message says, with its tool calls and results, and without its envelope or media.
std::string text_of_message(std::string_view message);
std::string text_of_fact(std::string_view key, std::string_view value);

struct Word {
  uint64_t hash;  // Of the word, folded.
  size_t begin;   // In bytes.
};

// A word is a run of letters and digits, or one symbol, or one character of a script that doesn't
// set its words apart. Between the others come marks, which a phrase must have too: at the end of
// a string, and where such characters are not adjacent.
std::vector<Word> words_of(std::string_view text);

// Words at half the size, so two may now and then look alike. A wide string, because the C
// library finds one in another with vector instructions.
using Sketch = std::wstring;
Sketch sketch_of(const std::vector<Word>& words);

// One line of valid UTF-8 from around the offset `at`.
std::string snippet_of(std::string_view text, size_t at);

}  // namespace ctxvc::search
