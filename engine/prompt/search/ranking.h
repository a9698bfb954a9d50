#pragma once

#include "engine/prompt/search/question.h"
#include "engine/prompt/search/selection.h"

namespace ctxvc::search {

// Ranks messages and facts as answers to one question. docs/recall.md lists what counts. Use one
// object for all the selections of a query, inside `rank_fairly`.
class Ranking {
 public:
  // Both must outlive it.
  Ranking(const Question& question, Analyser& analyser)
      : question_(question), analyser_(analyser), bm25_(2 * question.parts.size()) {}

  Ranked rank(const Selection& selection, size_t count);
  // As in `Bm25`.
  void rank_fairly(const std::function<void()>& look) { bm25_.rank_fairly(look); }

 private:
  class Pass;

  const Question& question_;
  Analyser& analyser_;
  Bm25 bm25_;  // It has two words for each part of the question: itself, and its synonyms.
};

// Ranks by embeddings alone. A score is the cosine of the best passage's.
Ranked rank_by_similarity(const Selection& selection, const Meaning& meaning, size_t count);

}  // namespace ctxvc::search
