#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

FieldType read_type(const yaml::Node& node) {
  using enum FieldType;
  constexpr std::array<std::string_view, 7> kNames = {"string", "number", "integer", "boolean",
                                                      "list",   "array",  "object"};
  constexpr std::array kTypes = {kString, kNumber, kInteger, kBoolean, kList, kList, kObject};
  return kTypes.at(node.choice(kNames));
}

// A pattern implies a string, and a range a number.
void read_shape(Reader& reader, Field& field, const yaml::Node& node) {
  using enum FieldType;
  if (const yaml::Node* type = node.find("type")) field.type = read_type(*type);
  if (const yaml::Node* pattern = node.find("pattern")) {
    if (field.type == kAny) field.type = kString;
    if (field.type != kString) pattern->refuse("only a string has a pattern; change the type");
    field.pattern = reader.patterns.read(*pattern);
  }
  for (const std::string_view end : {"min", "max"}) {
    const yaml::Node* bound = node.find(end);
    if (bound == nullptr) continue;
    if (field.type == kAny) field.type = kNumber;
    if (field.type != kNumber && field.type != kInteger) {
      bound->refuse("only a number or an integer has a range; change the type");
    }
    add_bound(field.bounds, bound, {.lower = end == "min", .inclusive = true});
  }
  if (const yaml::Node* values = node.find("values")) field.values = read_values(*values, &field);
}

std::string read_kind(const Policy& policy, const yaml::Node& node) {
  if (std::string name = ascii_lower(node.text()); policy.kinds.contains(name)) return name;
  std::vector<std::string_view> names;
  names.reserve(policy.kinds.size());
  for (const auto& kind : policy.kinds) names.push_back(kind.first);
  node.refuse(fmt::format("{} is not under `kinds`; {}", in_quotes(node.text()),
                          suggest(node.text(), names)));
}

int32_t read_priority(const yaml::Node& node) {
  const double number = node.number();
  if (number != std::floor(number) || number < INT32_MIN || number > INT32_MAX) {
    node.refuse("expected a whole number that fits in 32 bits");
  }
  return static_cast<int32_t>(number);
}

Field read_field(Reader& reader, const yaml::Node& node, Layer layer) {
  node.allow_keys({"type", "values", "pattern", "min", "max", "required", "references", "ttl",
                   "max_age", "critical", "pii", "show", "kind", "priority", "tokens",
                   "description"});
  Field field{.key = checked_name(node, node.key()), .layer = layer};
  read_shape(reader, field, node);
  if (const auto* required = node.find("required"); required != nullptr && !required->is_map()) {
    field.required = required->boolean();
  }
  if (const auto* references = node.find("references")) {
    field.references = read_name(*references);
    if (field.references == field.key) references->refuse("it refers to itself; name another key");
  }
  if (const auto* ttl = node.find("ttl")) field.ttl = read_positive_duration(*ttl);
  if (const auto* max_age = node.find("max_age")) field.max_age = read_positive_duration(*max_age);
  if (const auto* critical = node.find("critical")) field.critical = critical->boolean();
  if (const auto* pii = node.find("pii")) field.pii = pii->boolean();
  if (const auto* show = node.find("show")) {
    field.is_shown = show->boolean();
    if (!field.is_shown && !field.pii)
      show->refuse("only a personal field is masked; add `pii: true`");
  }
  if (const auto* kind = node.find("kind")) field.kind = read_kind(reader.policy, *kind);
  if (const auto* priority = node.find("priority")) field.priority = read_priority(*priority);
  field.tokens = optional_tokens(node, "tokens");
  field.description = optional_text(node, "description");
  return field;
}

}  // namespace

void read_fields(Reader& reader, const yaml::Node& section) {
  Policy& policy = reader.policy;
  section.allow_keys({"session", "task", "knowledge"});
  for (const yaml::Node& group : section.entries()) {
    const Layer layer = group.key() == "session" ? Layer::kSession
                        : group.key() == "task"  ? Layer::kTask
                                                 : Layer::kKnowledge;
    for (const yaml::Node& node : group.entries()) {
      if (const Field* first = policy.field(node.key())) {
        node.refuse(fmt::format("it is also in the {} layer; keep one", name_of(first->layer)));
      }
      policy.fields.push_back(read_field(reader, node, layer));
      policy.by_key[node.key()].field = policy.fields.size() - 1;
    }
  }
}

void read_requirements(Reader& reader, const yaml::Node& fields_section) {
  for (const yaml::Node& group : fields_section.entries()) {
    for (const yaml::Node& node : group.entries()) {
      const yaml::Node* required = node.find("required");
      if (required == nullptr || !required->is_map()) continue;
      required->allow_keys({"when"});
      Field& field = reader.policy.fields[*reader.policy.concerns(node.key())->field];
      field.required_when = read_condition(reader, required->at("when"));
    }
  }
}

}  // namespace ctxvc::policy
