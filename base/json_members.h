#pragma once

#include <initializer_list>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/text.h"

// Copies of an object with only some of its members. Any other value counts as an empty object.
namespace ctxvc::json {

using MemberNames = std::initializer_list<std::string_view>;

inline Object only_members(View object, MemberNames names) {
  Object kept;
  for (const auto& [key, value] : object.members()) {
    if (is_among(key, names)) kept.add(key, Raw{value.raw()});
  }
  return kept;
}

inline Object without_members(View object, MemberNames names) {
  Object kept;
  for (const auto& [key, value] : object.members()) {
    if (!is_among(key, names)) kept.add(key, Raw{value.raw()});
  }
  return kept;
}

}  // namespace ctxvc::json
