#include "engine/context/policy/value.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/text.h"

namespace ctxvc::policy {
namespace {

// sign × 0.digits × 10 ^ exponent, with no zero at either end of the digits.
struct Decimal {
  int sign = 0;
  int64_t exponent = 0;
  std::string digits;
};

int64_t read_exponent(std::string_view text) {
  constexpr int64_t kExponentMax = 100'000'000'000'000'000;
  int64_t size = 0;
  for (const char c : text) {
    if (c >= '0' && c <= '9') size = std::min(size * 10 + (c - '0'), kExponentMax);
  }
  return text.find('-') == std::string_view::npos ? size : -size;
}

Decimal read_decimal(json::View number) {
  std::string_view text = number.raw();
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
  const auto point = static_cast<int64_t>(std::min(mantissa.find('.'), mantissa.size()));
  std::string digits(mantissa);
  digits.erase(point, 1);
  const size_t first = digits.find_first_not_of('0');
  if (first == std::string::npos) return {};
  return {negative ? -1 : 1,
          point - static_cast<int64_t>(first) + read_exponent(text.substr(mantissa.size())),
          digits.substr(first, digits.find_last_not_of('0') + 1 - first)};
}

}  // namespace

std::strong_ordering compare_numbers(json::View a, json::View b) {
  const Decimal left = read_decimal(a);
  const Decimal right = read_decimal(b);
  if (left.sign != right.sign) return left.sign <=> right.sign;
  const auto size = [](const Decimal& each) { return std::tie(each.exponent, each.digits); };
  return left.sign < 0 ? size(right) <=> size(left) : size(left) <=> size(right);
}

bool is_whole(json::View number) {
  const Decimal decimal = read_decimal(number);
  return decimal.exponent >= std::ssize(decimal.digits);
}

bool spells(json::View value, json::Type type) {
  const std::string text = value.text();
  return json::View(text).type() == type && !json::check(text);
}

std::string canonical(json::View value) {
  std::string out;
  switch (value.type()) {
    case json::Type::kString:
      return json::quote(value.text());
    case json::Type::kNumber: {
      const Decimal decimal = read_decimal(value);
      return fmt::format("{}.{}e{}", decimal.sign, decimal.digits, decimal.exponent);
    }
    case json::Type::kArray:
      for (const json::View element : value.elements()) out += canonical(element) + ',';
      return '[' + out + ']';
    case json::Type::kObject: {
      std::map<std::string, json::View> sorted;
      for (const json::Member& member : value.members()) sorted[member.key] = member.value;
      for (const auto& [key, member] : sorted) out += json::quote(key) + canonical(member) + ',';
      return '{' + out + '}';
    }
    default:
      return std::string(value.raw());
  }
}

void ValueSet::add(std::string json) {
  if (canonical_.insert(canonical(json::View(json))).second) listed_.push_back(std::move(json));
}

bool Pattern::matches(json::View value) const {
  return value.is_string() && RE2::FullMatch(value.text(), *compiled_);
}

const std::string& Pattern::text() const { return compiled_->pattern(); }

std::string abridge(std::string_view json) {
  constexpr size_t kShownBytesMax = 80;
  if (json.size() <= kShownBytesMax) return std::string(json);
  const json::View value(json);
  const std::string text = value.is_string() ? value.text() : std::string(json);
  const std::string_view start = utf8_prefix(text, kShownBytesMax);
  return json::quote(std::string(start) + (start.size() < text.size() ? "..." : ""));
}

std::string alternatives(std::span<const std::string> json) {
  constexpr size_t kListedMax = 12;
  std::string out;
  for (size_t i = 0; i < json.size(); ++i) {
    if (i == kListedMax) return fmt::format("{} or {} more", out, json.size() - i);
    if (i > 0) out += i + 1 == json.size() ? " or " : ", ";
    out += abridge(json[i]);
  }
  return out;
}

}  // namespace ctxvc::policy
