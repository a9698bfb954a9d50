#include "engine/prompt/search/question.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "engine/prompt/search/segment.h"
#include "engine/text/folding.h"

namespace ctxvc::search {
namespace {

// A word of a date also counts as a period. A Chinese character may be part of a related word.
constexpr float kWeightInDate = 0.5F;
constexpr float kWeightOfCharacter = 0.3F;

// People put their question before or after what they paste.
constexpr size_t kEndBytes = size_t{4} << 10;

// A letter of Thai or kana says nothing by itself.
bool means_something_alone(std::string_view character) {
  const char32_t code = text::character_at(character, 0).code;
  return code >= 0x3400;
}

bool has_any(const std::string& folded, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [&](std::string_view it) { return folded.find(it) != folded.npos; });
}

// In any language, a short text that is one question is an inquiry, unless it starts like a
// request.
bool reads_as_inquiry(const std::string& folded) {
  constexpr size_t kShortBytesMax = 300;
  if (has_any(folded, {"you remember", "remind me", "you recall", "还记得"})) return true;
  const size_t mark = folded.find('?');
  if (mark == folded.npos || folded.size() > kShortBytesMax) return false;
  size_t start = 0;
  for (const std::string_view stop : {". ", "! ", "。"}) {
    if (const size_t at = folded.rfind(stop, mark); at != folded.npos)
      start = std::max(start, at + stop.size());
  }
  const std::string_view word =
      std::string_view(folded).substr(start, folded.find_first_of(" '", start) - start);
  return start == 0
             ? !is_among(word, {"can", "could", "please"})
             : is_among(word, {"what", "which", "who", "when", "where", "did", "have", "was"});
}

}  // namespace

Question::Question(std::string_view given, Time asked_at, Analyser& analyser)
    : text(ends_of(given, kEndBytes)),
      periods(entities::find_periods(text, std::chrono::floor<std::chrono::days>(asked_at))) {
  const std::vector<Word> words = words_of(text);
  const std::vector<Word> real = analyser.real_words(text, words);
  const Language latin = latin_language_of(real);
  std::unordered_map<uint64_t, size_t> places;
  const auto add = [&](const Word& word, float weight) {
    if (weight == 0) return;
    const auto [place, is_new] = places.try_emplace(word.hash, parts.size());
    if (is_new) parts.push_back({word, weight});
    parts[place->second].weight = std::max(parts[place->second].weight, weight);
  };
  const auto is_in_date = [&](const Word& word) {
    return std::ranges::any_of(
        periods, [&](auto& it) { return it.begin <= word.begin && word.begin < it.end; });
  };
  for (const Word& word : real) {
    add(word, weight_of_word(word.hash, latin) * (is_in_date(word) ? kWeightInDate : 1));
    if (!word.is_unspaced) names.push_back(Sender::short_hash(word.hash));
  }
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].is_unspaced) continue;
    if (means_something_alone(words[i].in(text)) && !is_in_date(words[i]))
      add(words[i], weight_of_word(words[i].hash, latin) * kWeightOfCharacter);
    // No dictionary knows every name, and most have two or three characters.
    for (size_t last = i + 1; last < std::min(i + 3, words.size()) && words[last].is_unspaced;
         ++last) {
      const std::string_view name =
          std::string_view(text).substr(words[i].begin, words[last].end() - words[i].begin);
      names.push_back(Sender::short_hash(hash_of_word(name)));
    }
  }

  topic_words = std::ranges::count(parts, 1.0F, &Part::weight);
  names_only_days = !periods.empty() && topic_words == 0;
  std::vector<Term> terms;
  length = analyser.add_passage(text, terms);

  const std::string folded = text::fold(text, text::Spacing::kSingle);
  is_inquiry = reads_as_inquiry(folded);
  asks_when = folded.starts_with("when ") ||
              has_any(folded, {"when did", "when was", "how long", "what year", "which year",
                               "what month", "which month", "what date", "what day"});
  asks_what_assistant_said =
      has_any(folded, {"did you", "have you", "you said", "you told", "you gave", "you wrote",
                       "you recommended", "you suggested", "you mentioned", "you provided",
                       "your answer", "your suggestion", "你说", "你推荐", "你建议", "你提到"});
}

}  // namespace ctxvc::search
