#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "engine/repository/history/context.h"
#include "engine/repository/repository.h"

// The texts by which copies of what is forgotten are known. An erasure stores none of them, so they
// are read from the values that still hold them.
namespace ctxvc {

// A fact's value as a whole, or one of its strings or numbers.
struct SearchText {
  std::string_view text;
  uint64_t number;      // From 0, among that value's traces.
  bool is_distinctive;  // Otherwise it is so short that a copy could as well be something else.
};

// `value` is JSON.
void for_each_search_text(std::string_view value,
                          const std::function<void(const SearchText&)>& visit);

// A piece that is cut from a stored value is a text under some layers of JSON's escapes. Visits
// each reading of it that is worth looking for.
void for_each_reading(std::string_view piece, const std::function<void(std::string_view)>& visit);

// What some policies spell out. Such a value, like `cancelled`, is everybody's, so its copies stay.
class PolicyWords {
 public:
  // The policy on the context's `main`, and those of the contexts that it inherits from.
  void add_policies_of(Repository& repository, Context& context);
  bool include(std::string_view text) const;

 private:
  // Returns the contexts that `main` inherits from.
  std::vector<ContextId> add_own_policy(Context& context);

  std::set<ContextId> ancestors_read_;
  std::set<size_t> line_hashes_;  // The policies of many contexts mostly have the same lines.
  std::string lines_;             // Folded.
};

// Whether a value that is being written has a copy of what the pending erasure hides, as far as the
// newest few of the hidden values tell.
bool repeats_hidden_text(Context& context, const PendingErasure& pending, std::string_view value);

}  // namespace ctxvc
