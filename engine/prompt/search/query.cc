#include "engine/prompt/search/query.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "engine/repository/objects/input.h"

namespace ctxvc::search {
namespace {

constexpr size_t kPhrasesMax = 64;

// With those that word processors and East Asian keyboards type instead.
constexpr std::array<std::string_view, 3> kQuotes = {"\"", "\u201C", "\u201D"};
constexpr std::array<std::string_view, 6> kSpaces = {" ", "\t", "\n", "\r", "\u00A0", "\u3000"};

size_t length_of_first(std::span<const std::string_view> marks, std::string_view text) {
  const auto found = std::ranges::find_if(marks, [&](auto mark) { return text.starts_with(mark); });
  return found == marks.end() ? 0 : found->size();
}

}  // namespace

Query::Query(std::string_view text) {
  require_label(text, "the text to search for");
  bool quoted = false;
  size_t begin = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t quote = length_of_first(kQuotes, text.substr(at));
    const size_t divider = quote > 0 || quoted ? quote : length_of_first(kSpaces, text.substr(at));
    if (divider == 0) {
      ++at;
      continue;
    }
    add(text.substr(begin, at - begin));
    begin = at += divider;
    if (quote > 0) quoted = !quoted;
  }
  add(text.substr(begin));
  if (phrases_.empty()) {
    refuse("{} has no word to search for; give some letters or digits", in_quotes(text));
  }
}

void Query::add(std::string_view text) {
  std::vector<Word> words = words_of(text);
  if (std::ranges::all_of(words, [](const Word& word) { return word.hash == 0; })) return;
  if (phrases_.size() == kPhrasesMax) {
    refuse("the search has over {} words; give fewer, or put them in double quotes", kPhrasesMax);
  }
  Sketch sketch = sketch_of(words);
  phrases_.push_back({std::move(words), std::move(sketch)});
}

uint32_t Query::count(size_t phrase, const Sketch& sketch) const {
  const Sketch& wanted = phrases_[phrase].sketch;
  uint32_t count = 0;
  for (size_t at = 0; (at = sketch.find(wanted, at)) != Sketch::npos; at += wanted.size()) ++count;
  return count;
}

bool Query::matches(const Sketch& sketch) const {
  return std::ranges::all_of(
      phrases_, [&](const Phrase& phrase) { return sketch.find(phrase.sketch) != Sketch::npos; });
}

std::optional<size_t> Query::locate(size_t phrase, std::string_view text) const {
  const std::vector<Word> words = words_of(text);
  std::optional<size_t> place;
  for (size_t i = 0; i < phrases_.size(); ++i) {
    const std::vector<Word>& wanted = phrases_[i].words;
    const auto found = std::search(words.begin(), words.end(), wanted.begin(), wanted.end(),
                                   [](const Word& a, const Word& b) { return a.hash == b.hash; });
    if (found == words.end()) return std::nullopt;
    if (i == phrase) place = found->begin;
  }
  return place;
}

std::optional<size_t> Ranking::consider(const Sketch& sketch) {
  ++texts_;
  words_ += sketch.size();
  bool holds_all = true;
  for (size_t phrase = 0; phrase < query_.size(); ++phrase) {
    const bool holds = counts_.emplace_back(query_.count(phrase, sketch)) > 0;
    if (holds) ++holders_[phrase];
    holds_all = holds_all && holds;
  }
  if (!holds_all) {
    counts_.resize(counts_.size() - query_.size());
    return std::nullopt;
  }
  lengths_.push_back(sketch.size());
  return lengths_.size() - 1;
}

std::vector<double> Ranking::scores() const {
  constexpr double kSaturation = 1.2;
  constexpr double kLengthWeight = 0.75;
  const auto texts = static_cast<double>(texts_);
  const double mean_length = static_cast<double>(words_) / texts;
  std::vector<double> scores(lengths_.size());
  for (size_t phrase = 0; phrase < query_.size(); ++phrase) {
    const auto holders = static_cast<double>(holders_[phrase]);
    const double rarity = std::log(1 + (texts - holders + 0.5) / (holders + 0.5));
    for (size_t match = 0; match < scores.size(); ++match) {
      const double count = counts_[match * query_.size() + phrase];
      const double length = static_cast<double>(lengths_[match]) / mean_length;
      scores[match] += rarity * count * (kSaturation + 1) /
                       (count + kSaturation * (1 - kLengthWeight + kLengthWeight * length));
    }
  }
  return scores;
}

size_t Ranking::rarest_phrase() const {
  return std::ranges::min_element(holders_) - holders_.begin();
}

}  // namespace ctxvc::search
