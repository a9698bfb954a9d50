#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

// Anything shorter is in nearly every value.
inline constexpr size_t kTextBytesMin = 3;

// Finds what an earlier cut has left of some texts. Nothing says what a marker stands for, so it is
// taken to have been any part of a text that fits what stands next to it. Const methods are
// thread-safe.
class Fragments {
 public:
  Fragments(Bounds bounds, std::string_view marker) : bounds_(bounds), marker_(marker) {}

  // Passes over a text of more than 4,096 bytes, and all that come after the first 4 MiB.
  void add(std::string_view text);
  // Call this after the last `add`, and before any search.
  void prepare();

  // A text's start before a marker, its end after one, and its middle between two, each with its
  // markers. They may overlap.
  std::vector<Span> find(std::string_view subject) const;

 private:
  class Index;

  Bounds bounds_;
  std::string marker_;
  std::string texts_;  // Folded, and each after a NUL.
  std::unordered_set<size_t> hashes_;
  std::shared_ptr<Index> index_;
};

}  // namespace ctxvc::privacy
