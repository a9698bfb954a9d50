#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/json_view.h"

namespace ctxvc::json {

// An object's members, found in one pass, for code that looks many of them up. It remembers which
// were taken, so that the others can be passed on. A member that is null counts as absent.
class Fields {
 public:
  using Keys = std::initializer_list<std::string_view>;

  explicit Fields(View object) : members_(object.members()), is_taken_(members_.size()) {}

  // The last member with this key, as most parsers choose.
  View operator[](std::string_view key) const;
  View take(std::string_view key);
  // Takes all of these, and returns the first that is there.
  View take_any(Keys keys);

  // An object of the members that were not taken, or the empty string if there are none.
  enum class Nulls { kKeep, kDrop };
  std::string rest(Nulls nulls = Nulls::kDrop) const;

 private:
  std::vector<Member> members_;
  std::vector<bool> is_taken_;
};

}  // namespace ctxvc::json
