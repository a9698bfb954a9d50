#include "engine/text/json_filter.h"

#include <algorithm>
#include <compare>
#include <functional>

#include "base/error.h"
#include "base/text.h"

namespace ctxvc {
namespace {

constexpr size_t kFilterDepthMax = 64;

bool is_operator(const json::Member& member) {
  return member.key.size() > 1 && member.key.starts_with('$');
}

bool is_integer(json::View number) {
  return number.raw().find_first_of(".eE") == std::string::npos;
}

std::partial_ordering compare_scalars(json::View a, json::View b) {
  if (a.is_string() && b.is_string()) return a.text() <=> b.text();
  const std::optional<double> one = a.number();
  const std::optional<double> other = b.number();
  if (!one || !other) return std::partial_ordering::unordered;
  if (*one != *other || *one == 0 || !is_integer(a) || !is_integer(b)) return *one <=> *other;
  // Long integers, such as ids, can differ past the digits that a double holds.
  const auto digits = [](json::View it) { return std::pair(it.raw().size(), it.raw()); };
  return *one > 0 ? digits(a) <=> digits(b) : digits(b) <=> digits(a);
}

}  // namespace

JsonFilter::JsonFilter(json::View filter, size_t depth) : operand_(filter) {
  if (depth > kFilterDepthMax) refuse("a filter nests at most {} deep", kFilterDepthMax);
  const std::vector<json::Member> members = filter.members();
  if (std::ranges::any_of(members, is_operator)) {
    for (const json::Member& each : members) parts_.push_back(JsonFilter(each, depth + 1));
    return;
  }
  if (filter)
    kind_ = filter.is_object() ? Kind::kObject : filter.is_array() ? Kind::kList : Kind::kEqual;
  for (const auto& [key, value] : members) {
    keys_.push_back(key);
    parts_.push_back(JsonFilter(value, depth + 1));
  }
  for (const json::View each : filter.elements()) parts_.push_back(JsonFilter(each, depth + 1));
}

JsonFilter::JsonFilter(const json::Member& operation, size_t depth)
    : operand_(operation.value), operator_(operation.key) {
  if (operator_ == "$eq" || operator_ == "$ne") {
    kind_ = Kind::kEqual;
  } else if (operator_ == "$in" || operator_ == "$nin") {
    if (!operand_.is_array()) refuse("a filter's {} takes a list", operator_);
    kind_ = operator_ == "$in" ? Kind::kAny : Kind::kNone;
    for (const json::View each : operand_.elements()) parts_.push_back(JsonFilter(each, depth + 1));
  } else if (is_among(operator_, {"$gt", "$gte", "$lt", "$lte"})) {
    if (!operand_.is_string() && !operand_.number())
      refuse("a filter's {} takes a number or a string; store a time as one of those", operator_);
    kind_ = Kind::kOrder;
  } else {
    refuse("a filter can't have {}; its operators are $eq, $ne, $gt, $gte, $lt, $lte, $in and $nin",
           in_quotes(operator_));
  }
}

bool JsonFilter::passes(json::View value) const {
  const auto is_passed = [&](const JsonFilter& part) { return part.passes(value); };
  switch (kind_) {
    case Kind::kAll:
      return std::ranges::all_of(parts_, is_passed);
    case Kind::kAny:
      return std::ranges::any_of(parts_, is_passed);
    case Kind::kNone:
      return std::ranges::none_of(parts_, is_passed);
    case Kind::kObject:
      for (size_t i = 0; i < parts_.size(); ++i) {
        if (!parts_[i].passes(value[keys_[i]])) return false;
      }
      return value.is_object();
    case Kind::kList:
      return value.is_array() &&
             std::ranges::equal(parts_, value.elements(), std::mem_fn(&JsonFilter::passes));
    case Kind::kEqual: {
      const bool is_equal = json::equivalent(value ? value : json::View("null"), operand_) ||
                            std::is_eq(compare_scalars(value, operand_));
      return is_equal != (operator_ == "$ne");
    }
    case Kind::kOrder: {
      const std::partial_ordering order = compare_scalars(value, operand_);
      if (std::is_eq(order)) return operator_.ends_with('e');
      return operator_.starts_with("$g") ? std::is_gt(order) : std::is_lt(order);
    }
  }
  return false;
}

}  // namespace ctxvc
