#include "engine/prompt/search/query.h"

#include <algorithm>
#include <array>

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

Query::Query(std::string_view text) : text_(text) {
  require_optional_name(text, "the text to search for");
  bool quoted = false;
  size_t begin = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t quote = length_of_first(kQuotes, text.substr(at));
    const size_t divider = quote > 0 || quoted ? quote : length_of_first(kSpaces, text.substr(at));
    if (divider == 0) {
      ++at;
      continue;
    }
    add(begin, at, quoted);
    begin = at += divider;
    if (quote > 0) quoted = !quoted;
  }
  add(begin, text.size(), quoted);
}

void Query::add(size_t begin, size_t end, bool is_quoted) {
  std::vector<Word> words = words_of(std::string_view(text_).substr(begin, end - begin));
  if (std::ranges::all_of(words, &Word::is_mark)) return;
  if (phrases_.size() == kPhrasesMax) {
    refuse("the search has over {} words; give fewer, or use `recall` for a whole question",
           kPhrasesMax);
  }
  for (Word& word : words) {
    word.begin += begin;
    if (!word.is_mark() && std::ranges::count(words_, word.hash, &Word::hash) == 0)
      words_.push_back(word);
  }
  const bool is_exact = is_quoted || words.size() > 1;
  phrases_.push_back({std::move(words), is_exact});
}

bool Query::has_phrase() const { return std::ranges::any_of(phrases_, &Phrase::is_exact); }

std::vector<Query::Holder> Query::holders_of(const Index& index, const Word& word) {
  languages_ |= index.languages();
  std::vector<Term> terms = analyser_.terms_of(text_, word, index.languages());
  terms.push_back(Analyser::attribute_term(word.hash));
  std::vector<Holder> holders;
  for (const Term term : terms) {
    const auto earlier = std::ssize(holders);
    index.for_each_holder(term, [&](uint32_t passage, uint32_t count) {
      holders.push_back({index.entry_of(passage), count});
    });
    std::ranges::inplace_merge(holders, holders.begin() + earlier, {}, &Holder::entry);
  }
  size_t kept = 0;
  for (const Holder& each : holders) {
    if (kept > 0 && holders[kept - 1].entry == each.entry) {
      holders[kept - 1].count += each.count;
    } else {
      holders[kept++] = each;
    }
  }
  holders.resize(kept);
  return holders;
}

Ranked Query::rank(const Selection& selection, size_t count, Bm25& bm25) {
  const Index& index = selection.index();
  bm25.add_texts(selection.totals());
  std::vector<Scored> found;
  for (size_t word = 0; word < words_.size() && (word == 0 || !found.empty()); ++word) {
    std::vector<Holder> holders = holders_of(index, words_[word]);
    std::erase_if(holders, [&](const Holder& it) { return !selection.has(it.entry); });
    bm25.add_holders(word, holders.size());
    const float rarity = bm25.rarity_of(word);
    std::vector<Scored> kept;
    auto earlier = found.begin();
    for (const auto [entry, times] : holders) {
      while (earlier != found.end() && earlier->entry < entry) ++earlier;
      if (word > 0 && (earlier == found.end() || earlier->entry != entry)) continue;
      float length = 0;
      for (uint32_t at = index.entries()[entry].first_passage; at < index.passages_end(entry); ++at)
        length += static_cast<float>(index.length_of(at));
      const float score = rarity * bm25.frequency(static_cast<float>(times), length);
      kept.push_back({.entry = entry, .score = score + (word > 0 ? earlier->score : 0)});
    }
    found = std::move(kept);
  }
  Ranked ranked{.total = found.size()};
  keep_best(index, found, count);
  ranked.best = std::move(found);
  return ranked;
}

std::vector<uint32_t> Query::hidden_holders(const Index& index) {
  std::vector<uint32_t> found;
  for (size_t word = 0; word < words_.size() && index.has_hidden(); ++word) {
    std::vector<uint32_t> kept;
    for (const Holder& each : holders_of(index, words_[word])) {
      if (word == 0 ? index.entries()[each.entry].is_hidden
                    : std::ranges::binary_search(found, each.entry))
        kept.push_back(each.entry);
    }
    found = std::move(kept);
  }
  return found;
}

std::optional<size_t> Query::locate(std::string_view text) {
  const std::vector<Word> words = words_of(text);
  std::optional<size_t> place;
  for (const Phrase& phrase : phrases_) {
    auto found = std::search(words.begin(), words.end(), phrase.words.begin(), phrase.words.end(),
                             [](const Word& a, const Word& b) { return a.hash == b.hash; });
    if (found == words.end() && !phrase.is_exact) {
      const std::vector<Term> wanted = analyser_.terms_of(text_, phrase.words[0], languages_);
      found = std::ranges::find_if(words, [&](const Word& word) {
        const std::vector<Term> terms =
            word.is_mark() ? std::vector<Term>() : analyser_.terms_of(text, word, languages_);
        return std::ranges::find_first_of(terms, wanted) != terms.end();
      });
    }
    if (found == words.end()) return std::nullopt;
    if (!place) place = found->begin;
  }
  return place;
}

}  // namespace ctxvc::search
