#include "base/json_fields.h"

#include "base/json_writer.h"

namespace ctxvc::json {

View Fields::operator[](std::string_view key) const {
  for (auto member = members_.rbegin(); member != members_.rend(); ++member) {
    if (member->key == key) return member->value.type() == Type::kNull ? View() : member->value;
  }
  return {};
}

View Fields::take(std::string_view key) {
  for (size_t i = 0; i < members_.size(); ++i) {
    if (members_[i].key == key) is_taken_[i] = true;
  }
  return (*this)[key];
}

View Fields::take_any(Keys keys) {
  View first;
  for (const std::string_view key : keys) {
    if (const View value = take(key); !first) first = value;
  }
  return first;
}

std::string Fields::rest(Nulls nulls) const {
  Object rest;
  for (size_t i = 0; i < members_.size(); ++i) {
    const auto& [key, value] = members_[i];
    if (is_taken_[i] || (nulls == Nulls::kDrop && value.type() == Type::kNull)) continue;
    rest.add(key, Raw{value.raw()});
  }
  return rest.empty() ? "" : rest.json();
}

}  // namespace ctxvc::json
