#include "engine/context/policy/fit.h"

#include "base/text.h"

namespace ctxvc::policy {
namespace {

json::Type json_type(FieldType type) {
  using enum json::Type;
  return std::array{kAbsent, kString, kNumber, kNumber, kBool, kArray, kObject}.at(raw(type));
}

bool has_type(FieldType type, json::View value) {
  if (type == FieldType::kAny) return true;
  return value.type() == json_type(type) && (type != FieldType::kInteger || is_whole(value));
}

}  // namespace

std::optional<Misfit> misfit(const Field& field, json::View value) {
  if (!has_type(field.type, value)) {
    const bool whole = field.type == FieldType::kInteger;
    return Misfit{"type", std::string("be ").append(whole ? "a whole number"
                                                          : json::describe(json_type(field.type)))};
  }
  if (!field.values.empty() && !field.values.contains(value)) {
    return Misfit{"values", "be " + alternatives(field.values.listed())};
  }
  if (field.pattern && !field.pattern->matches(value)) {
    return Misfit{"pattern", "match " + in_quotes(field.pattern->text())};
  }
  for (const Bound& bound : field.bounds) {
    if (!bound.admits(value)) return Misfit{"range", "be " + bound.describe()};
  }
  return std::nullopt;
}

bool is_quoted(FieldType type, json::View value) {
  return type != FieldType::kAny && spells(value, json_type(type));
}

}  // namespace ctxvc::policy
