#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ctxvc::tokenizer {

// A token's number. Of two possible merges, the one that makes the lower rank comes first.
using Rank = uint32_t;
inline constexpr Rank kNoRank = UINT32_MAX;

// The tokens of o200k_base, in three flat arrays of about 4 MB in all. Immutable.
class Vocabulary {
 public:
  // Throws kFailed unless the file has the pinned SHA-256.
  explicit Vocabulary(const std::string& path);

  // kNoRank if `bytes`, which must not be empty, are not a token.
  Rank rank_of(std::string_view bytes) const;

 private:
  void add(std::string_view token);

  std::string bytes_;  // Every token, in order of rank.
  // Each token's offset in `bytes_`, by rank, and then the total size.
  std::vector<uint32_t> starts_;
  // A hash table with linear probing. A slot holds a rank in its low bits, and bits of the token's
  // hash above them.
  std::vector<uint32_t> slots_;
};

}  // namespace ctxvc::tokenizer
