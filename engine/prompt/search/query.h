#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/text/words/words.h"

namespace ctxvc::search {

// Phrases, all of which a text must hold. What is typed without spaces, such as `ORD-123`, is a
// phrase as much as what is in double quotes.
class Query {
 public:
  // Throws kInvalid if `text` has no word, or too many.
  explicit Query(std::string_view text);

  size_t size() const { return phrases_.size(); }
  // How often the sketch seems to hold that phrase.
  uint32_t count(size_t phrase, const Sketch& sketch) const;
  bool matches(const Sketch& sketch) const;
  // Where that phrase starts in `text`, if the text really holds them all.
  std::optional<size_t> locate(size_t phrase, std::string_view text) const;

 private:
  struct Phrase {
    std::vector<Word> words;
    Sketch sketch;
  };

  void add(std::string_view text);

  std::vector<Phrase> phrases_;
};

// BM25, over the texts that it has been shown.
class Ranking {
 public:
  explicit Ranking(const Query& query) : query_(query), holders_(query.size()) {}

  // Counts the text in. If it holds every phrase, returns the number under which to ask for its
  // score once all have been counted.
  std::optional<size_t> consider(const Sketch& sketch);
  std::vector<double> scores() const;
  size_t rarest_phrase() const;

 private:
  const Query& query_;
  uint64_t texts_ = 0;
  uint64_t words_ = 0;
  std::vector<uint64_t> holders_;  // For each phrase, how many texts hold it.
  std::vector<size_t> lengths_;    // For each match.
  std::vector<uint32_t> counts_;   // For each match, for each phrase.
};

}  // namespace ctxvc::search
