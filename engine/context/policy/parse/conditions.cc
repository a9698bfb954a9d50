#include <fmt/core.h>

#include "base/text.h"
#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

// A comparison that the field's type can never satisfy is a mistake, and would silently disable its
// rule.
void require_comparable(const Test& test, const Field& field, const yaml::Node& node) {
  using enum FieldType;
  const bool textual = field.type == kAny || field.type == kString;
  if (test.pattern && !textual) {
    node.refuse(fmt::format("{} is not a string, so it matches nothing; use `is` or a range",
                            in_quotes(test.key)));
  }
  if (!test.bounds.empty() && !textual && field.type != kNumber && field.type != kInteger) {
    node.refuse(
        fmt::format("{} is not a number, so it is in no range; use `is`", in_quotes(test.key)));
  }
}

Test read_test(Reader& reader, const yaml::Node& node) {
  Test test{.key = read_name(node.at("fact"))};
  if (node.entries().size() == 1) node.refuse("it tests nothing; add `is`, or `exists: true`");
  const Field* field = reader.policy.field(test.key);
  test.pii = field != nullptr && field->pii;
  for (const yaml::Node& entry : node.entries()) {
    const std::string& word = entry.key();
    if ((word == "is" || word == "in") && !test.among.empty()) {
      entry.refuse("`is` and `in` are both given; keep one");
    }
    if (word == "is") test.among.add(read_value(entry, field));
    if (word == "in") test.among = read_values(entry, field);
    if (word == "is_not") test.not_among.add(read_value(entry, field));
    if (word == "exists") test.exists = entry.boolean();
    if (word == "above") add_bound(test.bounds, &entry, {.lower = true, .inclusive = false});
    if (word == "at_least") add_bound(test.bounds, &entry, {.lower = true, .inclusive = true});
    if (word == "below") add_bound(test.bounds, &entry, {.lower = false, .inclusive = false});
    if (word == "at_most") add_bound(test.bounds, &entry, {.lower = false, .inclusive = true});
    if (word == "matches") test.pattern = reader.patterns.read(entry);
    if (word == "trust") test.trust = read_enum(entry, Trust::kVerified);
    if (word == "source") test.source = read_enum(entry, Authority::kUser);
  }
  if (!test.exists && node.entries().size() > 2) {
    node.refuse("a missing fact passes no other test; put the two under `any`");
  }
  for (const std::string& value : test.among.listed()) {
    if (test.not_among.contains(json::View(value))) {
      node.refuse(fmt::format("{} is both wanted and ruled out; keep one", abridge(value)));
    }
  }
  if (field != nullptr) require_comparable(test, *field, node);
  return test;
}

}  // namespace

Condition read_condition(Reader& reader, const yaml::Node& node) {
  if (!node.is_map()) {
    node.refuse("expected a condition, such as {fact: KEY, is: VALUE} or {all: [...]}");
  }
  node.allow_keys({"fact", "is", "in", "is_not", "exists", "above", "below", "at_least", "at_most",
                   "matches", "trust", "source", "all", "any", "not"});
  for (const yaml::Node& entry : node.entries()) {
    using enum Condition::Form;
    const std::string& word = entry.key();
    if (word != "all" && word != "any" && word != "not") continue;
    if (node.entries().size() > 1) {
      entry.refuse("it must stand alone; put it and its neighbours in a list under `all`");
    }
    if (word == "not") return {kNot, {read_condition(reader, entry)}};
    std::vector<Condition> parts;
    for (const yaml::Node& item : entry.items()) parts.push_back(read_condition(reader, item));
    if (parts.empty()) entry.refuse("the list is empty; give at least one condition");
    return {word == "all" ? kAll : kAny, std::move(parts)};
  }
  return Condition(read_test(reader, node));
}

}  // namespace ctxvc::policy
