#include "base/json_view.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/json.h"

namespace ctxvc::json {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

size_t value_end(std::string_view valid, size_t at) {
  if (valid[at] == '"') return string_end(valid, at);
  if (valid[at] != '{' && valid[at] != '[') return valid.find_first_of(",]} \t\r\n", at);
  size_t depth = 0;
  do {
    const char c = valid[at];
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    at = c == '"' ? string_end(valid, at) : at + 1;
  } while (depth > 0);
  return at;
}

// Walks the values directly inside an array or object; an object's keys count as values.
class Children {
 public:
  explicit Children(std::string_view container) : text_(container) {}

  View next() {
    const size_t start = text_.find_first_not_of(",: \t\r\n", at_);
    if (start >= text_.size() - 1) return {};
    at_ = value_end(text_, start);
    return View(text_.substr(start, at_ - start));
  }

 private:
  std::string_view text_;
  size_t at_ = 1;
};

std::vector<Member> sorted_members(View object) {
  std::vector<Member> members = object.members();
  std::ranges::stable_sort(members, {}, &Member::key);
  return members;
}

}  // namespace

std::string_view describe(Type type) {
  constexpr std::array kNames = {"nothing",  "null",   "true or false", "a number",
                                 "a string", "a list", "an object"};
  return kNames.at(static_cast<size_t>(type));
}

View::View(std::string_view valid) {
  const size_t start = valid.find_first_not_of(kSpace);
  if (start == std::string_view::npos) return;
  raw_ = valid.substr(start, valid.find_last_not_of(kSpace) + 1 - start);
}

Type View::type() const {
  if (raw_.empty()) return Type::kAbsent;
  switch (raw_[0]) {
    case '{':
      return Type::kObject;
    case '[':
      return Type::kArray;
    case '"':
      return Type::kString;
    case 'n':
      return Type::kNull;
    case 't':
    case 'f':
      return Type::kBool;
    default:
      return Type::kNumber;
  }
}

std::string View::text() const {
  std::string out;
  if (!is_string()) return out;
  std::string_view rest = raw_.substr(1, raw_.size() - 2);
  out.reserve(rest.size());
  for (size_t escape = 0; (escape = rest.find('\\')) != std::string_view::npos;) {
    out.append(rest, 0, escape);
    rest.remove_prefix(escape + std::max<size_t>(unescape_one(rest.substr(escape), out), 1));
  }
  out.append(rest);
  return out;
}

std::optional<double> View::number() const {
  double number = 0;
  if (type() != Type::kNumber) return std::nullopt;
  if (std::from_chars(raw_.begin(), raw_.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

View View::operator[](std::string_view key) const {
  View found;
  if (!is_object()) return found;
  Children children(raw_);
  while (const View name = children.next()) {
    const View value = children.next();
    const std::string_view spelled = name.raw_.substr(1, name.raw_.size() - 2);
    const bool escaped = spelled.find('\\') != std::string_view::npos;
    if (escaped ? name.text() == key : spelled == key) found = value;
  }
  return found;
}

View View::at_pointer(std::string_view pointer) const {
  View found = *this;
  while (found && pointer.starts_with('/')) {
    const std::string_view step = pointer.substr(1, pointer.find('/', 1) - 1);
    pointer.remove_prefix(step.size() + 1);
    if (!found.is_array()) {
      found = found[absl::StrReplaceAll({step.data(), step.size()}, {{"~1", "/"}, {"~0", "~"}})];
      continue;
    }
    const std::vector<View> list = found.elements();
    size_t index = list.size();
    const bool is_number = std::from_chars(step.begin(), step.end(), index).ptr == step.end();
    found = is_number && index < list.size() ? list[index] : View();
  }
  return pointer.empty() ? found : View();
}

std::vector<Member> View::members() const {
  std::vector<Member> members;
  if (!is_object()) return members;
  Children children(raw_);
  while (const View name = children.next()) members.push_back({name.text(), children.next()});
  return members;
}

std::vector<View> View::elements() const {
  std::vector<View> elements;
  if (!is_array()) return elements;
  Children children(raw_);
  while (const View element = children.next()) elements.push_back(element);
  return elements;
}

bool equivalent(View a, View b) {
  if (a.raw() == b.raw()) return true;
  if (a.type() != b.type()) return false;
  if (a.is_string()) return a.text() == b.text();
  if (a.is_array()) return std::ranges::equal(a.elements(), b.elements(), equivalent);
  return a.is_object() && std::ranges::equal(sorted_members(a), sorted_members(b),
                                             [](const Member& left, const Member& right) {
                                               return left.key == right.key &&
                                                      equivalent(left.value, right.value);
                                             });
}

}  // namespace ctxvc::json
