#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

// The shortest text that can be sought. A shorter one would occur in nearly every value.
inline constexpr size_t kTextBytesMin = 3;

// Finds the fragments of a set of texts that an earlier cut has left beside its marker. What a
// marker replaced is unknown, so it is assumed to be any part of a text that fits the characters
// next to it. Const methods are thread-safe.
class Fragments {
 public:
  Fragments(Bounds bounds, std::string_view marker) : bounds_(bounds), marker_(marker) {}

  // Ignores a text of more than 4,096 bytes, and every text once 4 MiB have been added.
  void add(std::string_view text);
  // Call this after the last `add`, and before any search.
  void prepare();

  // Finds a text's prefix before a marker, its suffix after one, and its middle between two. Each
  // span includes the markers. Spans may overlap.
  std::vector<Span> find(std::string_view subject) const;

 private:
  class Index;

  Bounds bounds_;
  std::string marker_;
  std::string texts_;  // The folded texts, each preceded by a NUL.
  std::unordered_set<size_t> hashes_;
  std::shared_ptr<Index> index_;
};

}  // namespace ctxvc::privacy
