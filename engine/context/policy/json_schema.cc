#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "engine/context/policy/policy.h"

namespace ctxvc::policy {
namespace {

using Items = std::vector<std::string>;

std::string enclose(char open, const Items& items, char close) {
  std::string out;
  for (const std::string& item : items) out.append(out.empty() ? "" : ",") += item;
  return open + out + close;
}

std::string list(const Items& elements) { return enclose('[', elements, ']'); }
std::string object(const Items& members) { return enclose('{', members, '}'); }
std::string member(std::string_view key, const std::string& value) {
  return json::quote(key) + ':' + value;
}
std::string presence(std::string_view key) { return member("required", list({json::quote(key)})); }

Items constraints(FieldType type, const ValueSet& values, const std::optional<Pattern>& pattern,
                  const std::vector<Bound>& bounds) {
  constexpr std::array kTypes = {"", "string", "number", "integer", "boolean", "array", "object"};
  Items out;
  if (type != FieldType::kAny) out.push_back(member("type", json::quote(kTypes.at(raw(type)))));
  if (!values.empty()) out.push_back(member("enum", list(values.listed())));
  if (pattern) out.push_back(member("pattern", json::quote("^(?:" + pattern->text() + ")$")));
  for (const Bound& bound : bounds) {
    const char* inclusive = bound.lower ? "minimum" : "maximum";
    const char* exclusive = bound.lower ? "exclusiveMinimum" : "exclusiveMaximum";
    out.push_back(member(bound.inclusive ? inclusive : exclusive, bound.number));
  }
  return out;
}

// Whether JSON Schema can express the condition. It can test values, but not trust or source.
bool is_about_values(const Condition& condition) {
  if (condition.form() != Condition::Form::kTest) {
    return std::ranges::all_of(condition.parts(), is_about_values);
  }
  return !condition.test().trust && !condition.test().source;
}

std::string schema_of(const Test& test) {
  if (!test.exists) return object({member("not", object({presence(test.key)}))});
  const FieldType type = test.pattern          ? FieldType::kString
                         : test.bounds.empty() ? FieldType::kAny
                                               : FieldType::kNumber;
  Items value = constraints(type, test.among, test.pattern, test.bounds);
  if (!test.not_among.empty()) {
    value.push_back(member("not", object({member("enum", list(test.not_among.listed()))})));
  }
  return object(
      {presence(test.key), member("properties", object({member(test.key, object(value))}))});
}

std::string schema_of(const Condition& condition) {
  using enum Condition::Form;
  if (condition.form() == kTest) return schema_of(condition.test());
  Items parts;
  for (const Condition& part : condition.parts()) parts.push_back(schema_of(part));
  if (condition.form() == kNot) return object({member("not", parts.front())});
  return object({member(condition.form() == kAll ? "allOf" : "anyOf", list(parts))});
}

}  // namespace

std::string fields_as_json_schema(const Policy& policy) {
  Items properties;
  Items required;
  Items conditional;
  for (const Field& field : policy.fields) {
    Items schema = constraints(field.type, field.values, field.pattern, field.bounds);
    if (!field.description.empty()) {
      schema.push_back(member("description", json::quote(field.description)));
    }
    properties.push_back(member(field.key, object(schema)));
    if (field.required) required.push_back(json::quote(field.key));
    if (field.required_when && is_about_values(*field.required_when)) {
      conditional.push_back(object({member("if", schema_of(*field.required_when)),
                                    member("then", object({presence(field.key)}))}));
    }
  }
  Items schema = {member("$schema", R"("https://json-schema.org/draft/2020-12/schema")"),
                  member("type", R"("object")"), member("properties", object(properties))};
  if (!required.empty()) schema.push_back(member("required", list(required)));
  if (!conditional.empty()) schema.push_back(member("allOf", list(conditional)));
  return object(schema);
}

}  // namespace ctxvc::policy
