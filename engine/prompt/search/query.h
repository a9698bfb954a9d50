#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/prompt/search/selection.h"

namespace ctxvc::search {

// What `search` looks for: words, in any of their forms, and exact phrases. A text must hold them
// all. What is typed without spaces, such as `ORD-123`, is a phrase as much as what is in double
// quotes. Not thread-safe.
class Query {
 public:
  // Throws kInvalid if `text` has too many words.
  explicit Query(std::string_view text);

  size_t word_count() const { return words_.size(); }
  // An index knows which words a text has, but not where. So only `locate` can confirm a phrase.
  bool has_phrase() const;

  // The entries that have all the words, by BM25.
  Ranked rank(const Selection& selection, size_t count, Bm25& bm25);
  // The hidden entries that have all the words.
  std::vector<uint32_t> hidden_holders(const Index& index);
  // Where the first phrase or word starts in `text`, if the text really holds them all.
  std::optional<size_t> locate(std::string_view text);

 private:
  struct Phrase {
    std::vector<Word> words;  // With their marks.
    bool is_exact;
  };
  struct Holder {
    uint32_t entry;
    uint32_t count;
  };

  void add(size_t begin, size_t end, bool is_quoted);
  // In the order of their entries.
  std::vector<Holder> holders_of(const Index& index, const Word& word);

  std::string text_;
  std::vector<Phrase> phrases_;
  std::vector<Word> words_;  // Each once.
  Languages languages_;      // Of the indexes so far.
  Analyser analyser_;
};

}  // namespace ctxvc::search
