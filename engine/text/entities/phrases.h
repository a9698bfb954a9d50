#pragma once

#include <string>
#include <vector>

#include "engine/text/entities/entity.h"

namespace ctxvc::entities {

// Words and phrases to look for, in any case of ASCII letters. Immutable, and so thread-safe.
class Phrases {
 public:
  struct Entry {
    std::string text;
    std::vector<std::string> meanings;
  };
  struct Match {
    size_t begin;
    size_t end;
    const Entry* entry;
  };

  Phrases() = default;
  // Takes pairs of a phrase and a meaning. Phrases longer than `kEntityBytesMax` are left out.
  explicit Phrases(std::vector<std::pair<std::string, std::string>> pairs);
  static Phrases of(const std::vector<std::string>& words);

  // Finds the longest phrase at each position, skipping any that starts or ends inside a word.
  // Takes time linear in the text.
  std::vector<Match> find(std::string_view text, size_t count_max = kEntitiesMax) const;
  bool is_in(std::string_view text) const { return !find(text, 1).empty(); }

  size_t memory_bytes() const { return memory_bytes_; }

 private:
  const Entry* longest_at(std::string_view text, size_t begin) const;

  std::vector<Entry> entries_;  // Sorted by text.
  size_t memory_bytes_ = 0;
};

// Whether `offset` is between two ASCII letters or digits. It is never true in Chinese, which
// doesn't mark word boundaries.
bool is_inside_word(std::string_view text, size_t offset);

}  // namespace ctxvc::entities
