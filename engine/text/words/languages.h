#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/text/words/words.h"

// What ranking knows about particular languages. Words are given by their `Word::hash`.
namespace ctxvc::search {

// The languages that have a stemmer. The numbers are stored.
enum class Language : uint8_t {
  kEnglish,
  kGerman,
  kFrench,
  kSpanish,
  kItalian,
  kPortuguese,
  kDutch,
  kSwedish,
  kDanish,
  kNorwegian,
  kFinnish,
  kTurkish,
  kRomanian,
  kHungarian,
  kIndonesian,
  // Each of the rest is known by its script.
  kRussian,
  kGreek,
  kArabic,
  kHindi,
  kArmenian,
  kTamil,
};
inline constexpr size_t kLanguageCount = 21;
using Languages = std::bitset<kLanguageCount>;

// Snowball's name for it.
const char* name_of(Language language);

// The language of a text's words in the Latin script: the one that has most of its function words,
// such as "the" and "und". English if in doubt.
Language latin_language_of(std::span<const Word> words);
// Empty for the Latin script, and for any that has no stemmer.
std::optional<Language> language_by_script(std::string_view word);

// How much a word of a question says about its answer, from 1 for most, through words of asking and
// politeness such as "remember" and "thanks", to 0 for function words.
float weight_of_word(uint64_t word, Language latin);

// "buy" for "bought", and so on for the English words that no stemmer can handle. Empty for others.
std::string_view regular_form_of(uint64_t word);
// Groups of everyday English words that mean much the same, with spaces between the words.
std::vector<std::string_view> synonym_groups();

}  // namespace ctxvc::search
