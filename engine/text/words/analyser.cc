#include "engine/text/words/analyser.h"

#include <absl/container/flat_hash_map.h>
#include <libstemmer.h>
#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/fixed_bytes.h"
#include "engine/text/folding.h"

namespace ctxvc::search {
namespace {

// Each stemmer has terms of its own, or "fine" in Italian would find "fin" in English.
constexpr uint64_t kUnstemmed = kLanguageCount;
constexpr uint64_t kAttribute = kLanguageCount + 1;

Term make_term(uint64_t hash, uint64_t space) {
  hash = (hash ^ hash >> 32) + space;
  return Term{static_cast<uint32_t>(hash * 0x9E3779B97F4A7C15 >> (64 - kTermBits))};
}

bool is_all_ascii(std::string_view word) {
  return std::ranges::all_of(word, [](char byte) { return (byte & 0x80) == 0; });
}

bool can_be_stemmed(std::string_view spelled, const Word& word) {
  constexpr size_t kBytesMax = 64;
  return !word.is_unspaced && word.size <= kBytesMax &&
         std::ranges::none_of(spelled, [](char byte) { return byte >= '0' && byte <= '9'; }) &&
         text::character_at(spelled, 0).kind == text::Character::Kind::kLetter;
}

void require(UErrorCode status) {
  if (U_FAILURE(status)) fail(ErrorCode::kFailed, "ICU's data is missing; install it again");
}

// Stemmers expect lower case, with the accents composed.
std::string lower_composed(std::string_view word) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* folder = icu::Normalizer2::getNFKCCasefoldInstance(status);
  require(status);
  std::string lower;
  const icu::StringPiece bytes(word.data(), static_cast<int32_t>(word.size()));
  return folder->normalize(icu::UnicodeString::fromUTF8(bytes), status).toUTF8String(lower);
}

bool is_korean(std::string_view word) {
  UErrorCode status = U_ZERO_ERROR;
  const auto first = static_cast<UChar32>(text::character_at(word, 0).code);
  return uscript_getScript(first, &status) == USCRIPT_HANGUL;
}

Word joined(std::string_view text, size_t begin, size_t end) {
  return {hash_of_word(text.substr(begin, end - begin)), begin, static_cast<uint32_t>(end - begin),
          /*is_unspaced=*/true};
}

}  // namespace

struct Analyser::Tools {
  struct FreeStemmer {
    void operator()(sb_stemmer* stemmer) const { sb_stemmer_delete(stemmer); }
  };

  Term stem(std::string_view word, Language language) {
    auto& stemmer = stemmers.at(raw(language));
    if (!stemmer) stemmer.reset(sb_stemmer_new(name_of(language), "UTF_8"));
    const sb_symbol* stem =
        stemmer ? sb_stemmer_stem(stemmer.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                                  static_cast<int>(word.size()))
                : nullptr;
    if (stem == nullptr) fail(ErrorCode::kFailed, "Snowball can't stem {}", name_of(language));
    const auto size = static_cast<size_t>(sb_stemmer_length(stemmer.get()));
    return make_term(hash_of_word({reinterpret_cast<const char*>(stem), size}), raw(language));
  }

  void split(std::string_view text, std::span<const Word> run, std::vector<Word>& words) {
    // ICU has no dictionary for Korean, whose words carry their particles.
    if (run.size() == 1 || is_korean(run[0].in(text))) {
      if (run.size() == 1) words.push_back(run[0]);
      for (size_t i = 1; i < run.size(); ++i)
        words.push_back(joined(text, run[i - 1].begin, run[i].end()));
      return;
    }
    UErrorCode status = U_ZERO_ERROR;
    if (!breaker)
      breaker.reset(icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    const size_t first = run[0].begin;
    const icu::LocalUTextPointer bytes(utext_openUTF8(
        nullptr, &text[first], static_cast<int64_t>(run.back().end() - first), &status));
    require(status);
    breaker->setText(bytes.getAlias(), status);
    for (int32_t begin = 0, end = 0; (end = breaker->next()) != icu::BreakIterator::DONE;
         begin = end)
      words.push_back(joined(text, first + begin, first + end));
  }

  std::array<std::unique_ptr<sb_stemmer, FreeStemmer>, kLanguageCount> stemmers;
  std::unique_ptr<icu::BreakIterator> breaker;
  // By a hash of the word's spelling and its language.
  absl::flat_hash_map<uint64_t, std::pair<Term, Term>> known;
};

Analyser::Analyser() : tools_(std::make_unique<Tools>()) {}
Analyser::~Analyser() = default;

std::vector<Word> Analyser::real_words(std::string_view text, std::span<const Word> words) {
  std::vector<Word> real;
  real.reserve(words.size());
  for (size_t first = 0, end = 0; first < words.size(); first = end) {
    for (end = first + 1; end < words.size() && words[first].is_unspaced && words[end].is_unspaced;)
      ++end;
    if (words[first].is_unspaced) {
      tools_->split(text, words.subspan(first, end - first), real);
    } else if (!words[first].is_mark()) {
      real.push_back(words[first]);
    }
  }
  return real;
}

// A word with accents is stemmed with and without them. A stemmer's rules need them, and the people
// who ask may leave them out.
void Analyser::add_terms(std::string_view spelled, const Word& word, Language latin,
                         std::vector<Term>& terms) {
  constexpr size_t kKnownMax = size_t{1} << 16;
  if (!can_be_stemmed(spelled, word)) return terms.push_back(make_term(word.hash, kUnstemmed));
  const bool is_plain = is_all_ascii(spelled);
  const Language language = is_plain ? latin : language_by_script(spelled).value_or(latin);
  languages_.set(raw(language));
  const uint64_t key =
      (is_plain ? word.hash : std::hash<std::string_view>()(spelled)) + raw(language);
  auto found = tools_->known.find(key);
  if (found == tools_->known.end()) {
    const std::string_view regular =
        language == Language::kEnglish ? regular_form_of(word.hash) : "";
    const Term folded = tools_->stem(
        regular.empty() ? text::fold(spelled, text::Spacing::kNone) : regular, language);
    const Term accented = is_plain ? folded : tools_->stem(lower_composed(spelled), language);
    if (tools_->known.size() == kKnownMax) tools_->known.clear();
    found = tools_->known.try_emplace(key, folded, accented).first;
  }
  const auto [folded, accented] = found->second;
  terms.push_back(folded);
  if (accented != folded) terms.push_back(accented);
}

size_t Analyser::add_passage(std::string_view text, std::vector<Term>& terms) {
  const std::vector<Word> words = words_of(text);
  const std::vector<Word> real = real_words(text, words);
  const Language latin = latin_language_of(real);
  for (const Word& word : words) {
    if (word.is_unspaced) terms.push_back(make_term(word.hash, kUnstemmed));
  }
  auto character = words.begin();
  for (const Word& word : real) {
    while (character + 1 != words.end() && (character->is_mark() || character->begin < word.begin))
      ++character;
    if (!word.is_unspaced || word.hash != character->hash)
      add_terms(word.in(text), word, latin, terms);
  }
  return real.size();
}

void Analyser::add_attributes(std::string_view text, std::vector<Term>& terms) {
  for (const Word& word : words_of(text)) {
    if (!word.is_mark()) terms.push_back(attribute_term(word.hash));
  }
}

Term Analyser::attribute_term(uint64_t word) { return make_term(word, kAttribute); }

Languages Analyser::take_languages() { return std::exchange(languages_, {}); }

std::vector<Term> Analyser::terms_of(std::string_view text, const Word& word, Languages languages) {
  const Languages before = languages_;
  std::vector<Term> terms;
  languages.set(raw(Language::kEnglish));
  for (size_t i = 0; i < raw(Language::kRussian); ++i) {
    if (languages[i]) add_terms(word.in(text), word, static_cast<Language>(i), terms);
  }
  languages_ = before;
  std::ranges::sort(terms);
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  return terms;
}

std::vector<Term> Analyser::synonyms_of(std::string_view text, const Word& word) {
  static const auto kByTerm = [] {
    Analyser own;
    absl::flat_hash_map<Term, std::vector<Term>> by_term;
    for (const std::string_view group : synonym_groups()) {
      std::vector<Term> terms;
      for (const Word& each : words_of(group))
        own.add_terms(each.in(group), each, Language::kEnglish, terms);
      for (const Term term : terms) std::erase(by_term[term] = terms, term);
    }
    return by_term;
  }();
  const auto found = kByTerm.find(terms_of(text, word, {}).at(0));
  return found != kByTerm.end() ? found->second : std::vector<Term>();
}

}  // namespace ctxvc::search
