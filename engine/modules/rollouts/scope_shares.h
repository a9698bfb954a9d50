#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ctxvc::rollouts {

// Counts a run of validations by the prefixes of the readers' names. A tenant that may write under
// one prefix can make any number of contexts red, and that must not trip the breaker for the
// others.
class ScopeShares {
 public:
  void add(std::string_view reader, bool is_red);
  void clear();

  // Whether one of the prefixes in `scopes` is alone to blame: at most `red_percent` of the
  // validations outside it were red. If there were none outside it, the prefix is to blame if a
  // fallback would also affect contexts outside it. `audience` is a prefix that covers all affected
  // contexts, and is absent if a fallback affects only the readers that were counted.
  bool is_the_doing_of_one(std::span<const std::string> scopes, double red_percent,
                           const std::optional<std::string>& audience) const;

 private:
  struct Share {
    uint64_t all = 0;
    uint64_t red = 0;
  };

  Share total_;
  // Keyed by the prefix's hash. A prefix is counted from its first red validation.
  std::map<size_t, Share> by_prefix_;
};

}  // namespace ctxvc::rollouts
