#pragma once

#include <array>
#include <string_view>

#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

// The long unbroken runs of base64 in a text. A few letters occur by chance in almost any image or
// signature, which a cut would destroy.
class EncodedRuns {
 public:
  // `text` must outlive this.
  explicit EncodedRuns(std::string_view text) : text_(text) {}

  // Whether the span is under 8 bytes, and inside such a run. Each run is measured once, if spans
  // come in the order of their starts.
  bool holds_by_chance(Span span);

 private:
  struct Alphabet {
    std::string_view signs;  // The two beyond letters and digits.
    Span last_run{0, 0};
    bool is_encoded = false;
  };

  void measure_around(size_t at, Alphabet& alphabet) const;

  std::string_view text_;
  std::array<Alphabet, 2> alphabets_ = {Alphabet{"+/"}, Alphabet{"-_"}};
};

}  // namespace ctxvc::privacy
