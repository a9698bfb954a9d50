#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/text/tokenizer/vocabulary.h"

namespace ctxvc::tokenizer {

// The size in bytes of each token of a text, in order.
using TokenSizes = std::vector<uint8_t>;

// Byte-pair encoding: starting from single bytes, join the two neighbours that make the token of
// lowest rank, the leftmost of equals, until none make a token. Holds scratch space for one thread.
class Merger {
 public:
  explicit Merger(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  // Appends the tokens of one piece that the splitter gave.
  void append(std::string_view piece, TokenSizes& out);

 private:
  struct Part {
    uint8_t size = 1;
    uint8_t size_before = 1;
  };

  void merge(std::string_view window);
  uint64_t bid(std::string_view window, size_t at) const;
  void place(size_t at, uint64_t bid);

  const Vocabulary& vocabulary_;
  // The window's tokens, each at the offset of its first byte.
  std::vector<Part> parts_;
  // A tournament tree of minima. A part's "bid" is the priority of joining it to the next part. The
  // second half holds the bids, and node 1 the lowest of them.
  std::vector<uint64_t> bids_;
};

}  // namespace ctxvc::tokenizer
