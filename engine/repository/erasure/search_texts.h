#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "engine/repository/history/context.h"
#include "engine/repository/repository.h"

// Search texts are the strings that a `forget` looks for, in order to find copies of what it
// erases. An erasure stores none of them, so they are read from the values that still hold them.
namespace ctxvc {

// A fact's value as a whole, or one of its strings or numbers.
struct SearchText {
  std::string_view text;
  uint64_t number;      // Its position, from 0, among that value's search texts.
  bool is_distinctive;  // False if it is so short or common that a match need not be a copy.
};

// Visits the search texts of `value`, which must be JSON.
void for_each_search_text(std::string_view value,
                          const std::function<void(const SearchText&)>& visit);

// `piece` is a range cut from a stored value, so it may have several layers of JSON escaping.
// Visits the text at each layer of unescaping, as long as it is worth searching for.
void for_each_reading(std::string_view piece, const std::function<void(std::string_view)>& visit);

// The text of some policies. A value that appears in a policy, like `cancelled`, is shared
// vocabulary rather than personal data, so its copies are not erased.
class PolicyWords {
 public:
  // Adds the policy on the context's `main`, and those of the contexts that it inherits from.
  void add_policies_of(Repository& repository, Context& context);
  bool include(std::string_view text) const;

 private:
  // Returns the contexts that `main` inherits from.
  std::vector<ContextId> add_own_policy(Context& context);

  std::set<ContextId> ancestors_read_;
  // For skipping repeated lines, since many contexts have much the same policy.
  std::set<size_t> line_hashes_;
  std::string lines_;  // The distinct lines, after `text::fold`.
};

// Whether a value that is being written repeats text that the pending erasure hides. Only the texts
// of the newest few hidden values are searched for.
bool repeats_hidden_text(Context& context, const PendingErasure& pending, std::string_view value);

}  // namespace ctxvc
