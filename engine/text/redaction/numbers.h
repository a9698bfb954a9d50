#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/text/redaction/span.h"

namespace ctxvc::privacy {

// Finds telephone and card numbers in any grouping, with or without their country code. It knows
// nothing of escapes. Const methods are thread-safe.
class NumberMatcher {
 public:
  // Returns false, and does nothing, unless the text is such a number and nothing else.
  bool add(std::string_view text);

  // In order and apart, each with its plus sign, country code and brackets.
  std::vector<Span> find(std::string_view subject) const;

 private:
  // What is known of a number without its country code and its leading zero.
  struct National {
    std::set<std::string, std::less<>> countries;  // An empty one stands for any.
    bool had_trunk_zero = false;
  };

  void add_with_country(std::string_view digits);
  enum class Verdict { kNo, kYes, kOfAnotherCountry };
  Verdict judge(std::string_view digits, bool has_plus) const;

  std::set<std::string, std::less<>> spellings_;  // Digits that are a copy as they stand.
  std::map<std::string, National, std::less<>> nationals_;
};

}  // namespace ctxvc::privacy
