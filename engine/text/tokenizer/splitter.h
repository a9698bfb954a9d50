#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>
#include <string_view>

namespace ctxvc::tokenizer {

// The compiled expression by which o200k_base cuts text into pieces: words, runs of punctuation or
// space, and groups of digits. No token spans two pieces. Immutable.
class SplitPattern {
 public:
  SplitPattern();

 private:
  friend class Splitter;

  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code_;
  std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits_;
};

// Applies the pattern, which must outlive it. Holds scratch space for one thread.
class Splitter {
 public:
  explicit Splitter(const SplitPattern& pattern);

  // `text` must be well-formed UTF-8, and not empty.
  size_t first_piece_bytes(std::string_view text);

 private:
  const SplitPattern& pattern_;
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match_;
};

}  // namespace ctxvc::tokenizer
