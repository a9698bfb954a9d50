#pragma once

#include <cstddef>
#include <cstdint>

namespace ctxvc::privacy {

// The half-open byte range [begin, end) of a text.
struct Span {
  size_t begin;
  size_t end;
};

// Where a copy of a text may start and end.
enum class Bounds : uint8_t {
  kWholeWords,  // Part of a longer word or number is not a copy.
  kInsideWords,
};

}  // namespace ctxvc::privacy
