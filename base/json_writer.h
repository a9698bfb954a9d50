#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "base/json.h"

namespace ctxvc::json {

// Valid JSON, to be written as it is.
struct Raw {
  std::string_view json;
};

// Writes a text as a string, a number or a bool as itself, and `Raw`, `Array` or `Object` as JSON.
template <typename T>
void append_value(std::string& out, const T& value) {
  if constexpr (std::is_same_v<T, Raw>) {
    out += value.json;
  } else if constexpr (std::is_arithmetic_v<T>) {
    fmt::format_to(std::back_inserter(out), "{}", value);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    append_quoted(out, value);
  } else {
    value.append_to(out);
  }
}

// The one way to write JSON: on one line, in the order of the calls.
//
//   Object().add("name", name).add("tags", Array::of(tags)).add_if_any("note", note).json()
class Array {
 public:
  template <typename Items>
  static Array of(const Items& items) {
    return of(
        items, [](const auto& item) -> const auto& { return item; });
  }
  template <typename Items, typename ToValue>
  static Array of(const Items& items, ToValue to_value) {
    Array array;
    for (const auto& item : items) array.add(to_value(item));
    return array;
  }
  // An array of items that are already JSON text.
  template <typename Items>
  static Array of_raw(const Items& items) {
    return of(items, [](std::string_view json) { return Raw{json}; });
  }

  template <typename T>
  Array& add(const T& value) {
    if (!empty()) elements_ += ',';
    append_value(elements_, value);
    return *this;
  }

  bool empty() const { return elements_.empty(); }
  void append_to(std::string& out) const { out.append(1, '[').append(elements_).append(1, ']'); }
  std::string json() const { return '[' + elements_ + ']'; }

 private:
  std::string elements_;
};

class Object {
 public:
  template <typename T>
  Object& add(std::string_view name, const T& value) {
    if (!empty()) members_ += ',';
    append_quoted(members_, name);
    append_value(members_ += ':', value);
    return *this;
  }

  // Adds the member unless its value is zero, false or empty.
  template <typename T>
  Object& add_if_any(std::string_view name, const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return value != T() ? add(name, value) : *this;
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      return std::string_view(value).empty() ? *this : add(name, value);
    } else if constexpr (std::is_same_v<T, Raw>) {
      return value.json.empty() ? *this : add(name, value);
    } else {
      return value.empty() ? *this : add(name, value);
    }
  }

  // Adds all the members of a valid object. The empty string stands for one with none.
  Object& add_members(std::string_view object) {
    if (object.empty()) return *this;
    const std::string_view members = object.substr(1, object.size() - 2);
    if (members.find('"') != members.npos) members_.append(empty() ? "" : ",").append(members);
    return *this;
  }

  bool empty() const { return members_.empty(); }
  void append_to(std::string& out) const { out.append(1, '{').append(members_).append(1, '}'); }
  std::string json() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace ctxvc::json
