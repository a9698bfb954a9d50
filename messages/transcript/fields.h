#pragma once

#include <algorithm>

#include "base/json_view.h"

namespace ctxvc::transcript {

// An object's members, found in one pass: telling a record's format takes many lookups.
class Fields {
 public:
  explicit Fields(json::View object) : members_(object.members()) {}

  // The last member with this key, or an absent view.
  json::View operator[](std::string_view key) const {
    const auto found = std::find_if(members_.rbegin(), members_.rend(),
                                    [&](const json::Member& member) { return member.key == key; });
    return found == members_.rend() ? json::View() : found->value;
  }

 private:
  std::vector<json::Member> members_;
};

// An id, which may be a string or a number. Empty if it is neither.
inline std::string id_text(json::View id) {
  return id.type() == json::Type::kNumber ? std::string(id.raw()) : id.text();
}

}  // namespace ctxvc::transcript
