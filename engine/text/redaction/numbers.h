#pragma once

#include <bitset>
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
  // Adds a number to look for. Returns false, and does nothing, unless all of `text` is such a
  // number.
  bool add(std::string_view text);

  // A quick filter for `find`. The subject is folded with no spaces.
  bool may_occur_in(std::string_view folded) const;
  // Returns sorted, disjoint spans. Each includes the number's plus sign, country code and
  // brackets.
  std::vector<Span> find(std::string_view subject) const;

 private:
  // What is known about a national number: one without its country code and its leading zero.
  struct National {
    std::set<std::string, std::less<>> countries;  // An empty string matches any country.
    bool had_trunk_zero = false;
  };

  void add_with_country(std::string_view digits);
  enum class Verdict { kNo, kYes, kOfAnotherCountry };
  Verdict judge(std::string_view digits, bool has_plus) const;

  std::set<std::string, std::less<>> spellings_;  // Digit strings that match exactly as they are.
  std::map<std::string, National, std::less<>> nationals_;
  std::bitset<10'000> endings_;  // The last four digits, which all spellings of a number share.
};

}  // namespace ctxvc::privacy
