#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ctxvc::json {

enum class Type { kAbsent, kNull, kBool, kNumber, kString, kArray, kObject };

// "an object", "a number" and so on, for messages.
std::string_view describe(Type type);

struct Member;

// Reads valid JSON in place; the text must outlive the view. Asking for what is not there gives an
// absent view or an empty result, so lookups chain: `message["function"]["name"].text()`. Each call
// scans the value, so save a result that you need more than once.
class View {
 public:
  View() = default;
  explicit View(std::string_view valid);

  Type type() const;
  explicit operator bool() const { return !raw_.empty(); }
  bool is_string() const { return type() == Type::kString; }
  bool is_array() const { return type() == Type::kArray; }
  bool is_object() const { return type() == Type::kObject; }
  bool is_true() const { return raw_ == "true"; }

  // The value's own bytes, a part of the original text.
  std::string_view raw() const { return raw_; }
  // A string, decoded. Empty for any other type.
  std::string text() const;
  // The nearest double, if this is a number that has one.
  std::optional<double> number() const;

  // The last member with this key, as most parsers choose.
  View operator[](std::string_view key) const;
  // What a JSON pointer (RFC 6901) such as "/tags/0" names.
  View at_pointer(std::string_view pointer) const;
  std::vector<Member> members() const;
  std::vector<View> elements() const;

 private:
  std::string_view raw_;
};

struct Member {
  std::string key;
  View value;
};

// Whether two values say the same, whatever their spacing, escapes and key order. Numbers must
// have the same digits.
bool equivalent(View a, View b);

}  // namespace ctxvc::json
