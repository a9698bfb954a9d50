#pragma once

#include <array>
#include <string_view>

#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

// Finds the long unbroken runs of base64 in a text. A short text occurs by chance in almost any
// encoded image or signature, and cutting it out would destroy that data.
class EncodedRuns {
 public:
  // `text` must outlive this.
  explicit EncodedRuns(std::string_view text) : text_(text) {}

  // Whether `span` is under 8 bytes and inside such a run. If calls come in order of `span.begin`,
  // each run is measured only once.
  bool holds_by_chance(Span span);

 private:
  struct Alphabet {
    std::string_view signs;  // The alphabet's two characters other than letters and digits.
    Span last_run{0, 0};
    bool is_encoded = false;
  };

  void measure_around(size_t at, Alphabet& alphabet) const;

  std::string_view text_;
  std::array<Alphabet, 2> alphabets_ = {Alphabet{"+/"}, Alphabet{"-_"}};
};

}  // namespace ctxvc::privacy
