#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/text/words/languages.h"

namespace ctxvc::search {

// What an index holds in place of a word: a short hash of its stem, which the word's other forms
// share. Two stems may collide.
enum class Term : uint32_t {};
inline constexpr int kTermBits = 28;

// Rises with any change that gives a text other terms or passages.
inline constexpr uint64_t kAnalyserVersion = 1;

// Turns text into terms, with Snowball's stemmers and ICU's dictionaries. It remembers the words
// that it has met, so use one for many texts. Not thread-safe.
class Analyser {
 public:
  Analyser();
  ~Analyser();

  // The words of `words_of`, with each run of Chinese, Japanese or Thai characters split into real
  // words, and each of Korean into pairs of syllables. Marks are left out.
  std::vector<Word> real_words(std::string_view text, std::span<const Word> words);

  // Adds to `terms` one or two for each real word, and one for each unspaced character, so that
  // `search` can find any part of a word. Returns the number of real words.
  size_t add_passage(std::string_view text, std::vector<Term>& terms);
  // Attributes are not stemmed, and their terms differ from those of the same words in a passage.
  static void add_attributes(std::string_view text, std::vector<Term>& terms);
  static Term attribute_term(uint64_t word);
  // The languages of the passages since the last call.
  Languages take_languages();

  // The terms that the word may have in passages of these languages.
  std::vector<Term> terms_of(std::string_view text, const Word& word, Languages languages);
  // The terms of English words that mean much the same.
  std::vector<Term> synonyms_of(std::string_view text, const Word& word);

 private:
  struct Tools;
  void add_terms(std::string_view spelled, const Word& word, Language latin,
                 std::vector<Term>& terms);

  std::unique_ptr<Tools> tools_;
  Languages languages_;
};

}  // namespace ctxvc::search
