#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// From stored JSON to the words that a search compares.
namespace ctxvc::search {

// Stands between the strings of one value, so that no phrase runs from one into the next.
inline constexpr char kStringEnd = '\0';

// The searchable text of a message: its content, tool calls and tool results, without its
// structural fields or media.
std::string text_of_message(std::string_view message);
std::string text_of_fact(std::string_view key, std::string_view value);

struct Word {
  uint64_t hash;  // The hash of the folded word.
  size_t begin;   // In bytes.
};

// A word is a run of letters and digits, or one symbol, or one character of a script that doesn't
// set its words apart. Between the others come marks, which a phrase must have too: at the end of
// a string, and where such characters are not adjacent.
std::vector<Word> words_of(std::string_view text);

// A sketch is a string of the words' hashes, cut to 32 bits, so two words may occasionally collide.
// It is a wide string because the C library's substring search for those is vectorised.
using Sketch = std::wstring;
Sketch sketch_of(const std::vector<Word>& words);

// One line of valid UTF-8 from around the offset `at`.
std::string snippet_of(std::string_view text, size_t at);

}  // namespace ctxvc::search
