#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/json_view.h"

namespace re2 {
class RE2;
}

// How a policy compares JSON values, and how it shows them in messages.
namespace ctxvc::policy {

// Compares two JSON numbers exactly: no digit is lost to floating point.
std::strong_ordering compare_numbers(json::View a, json::View b);
// 12, 12.0 and 1.2e1 are all whole.
bool is_whole(json::View number);
// Whether `value` is a string such as "12", whose text is JSON of this type.
bool spells(json::View value, json::Type type);

// A canonical form. It is equal for values that differ only in escapes, key order or the spelling
// of numbers.
std::string canonical(json::View value);

class ValueSet {
 public:
  void add(std::string json);
  bool contains(json::View value) const { return canonical_.contains(canonical(value)); }
  bool empty() const { return listed_.empty(); }
  // As JSON, in the order given.
  const std::vector<std::string>& listed() const { return listed_; }

 private:
  std::vector<std::string> listed_;
  std::unordered_set<std::string> canonical_;
};

// A compiled regular expression. Copies share it.
class Pattern {
 public:
  explicit Pattern(std::shared_ptr<const re2::RE2> compiled) : compiled_(std::move(compiled)) {}

  // Whether `value` is a string that matches from end to end.
  bool matches(json::View value) const;
  const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

// What a message says in place of personal data.
inline constexpr std::string_view kHidden = "(personal data)";

// The JSON itself or, if that is long, its start as a JSON string.
std::string abridge(std::string_view json);
// "a, b or c", each abridged. A long list is cut.
std::string alternatives(std::span<const std::string> json);

}  // namespace ctxvc::policy
