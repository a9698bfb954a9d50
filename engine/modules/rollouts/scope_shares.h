#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ctxvc::rollouts {

// How a run of red validations divides among the prefixes of its readers' names. Whoever may write
// under one prefix can make any number of contexts red, and that must not decide for the others.
class ScopeShares {
 public:
  void add(std::string_view reader, bool is_red);
  void clear();

  // Whether, for one of these prefixes, at most `red_percent` of the validations outside it were
  // red. If the run has none outside, whether a fallback would reach beyond the prefix: `audience`
  // covers all whom it would reach, and is empty if that is only those who have read.
  bool is_the_doing_of_one(std::span<const std::string> scopes, double red_percent,
                           const std::optional<std::string>& audience) const;

 private:
  struct Share {
    uint64_t all = 0;
    uint64_t red = 0;
  };

  Share total_;
  std::map<size_t, Share> by_prefix_;  // By a hash, each from its first red validation.
};

}  // namespace ctxvc::rollouts
