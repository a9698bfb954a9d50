#pragma once

#include "engine/context/policy/policy.h"

// How a value fails its field's own constraints, which depend on no other fact.
namespace ctxvc::policy {

struct Misfit {
  std::string_view rule;  // `type`, `values`, `pattern` or `range`.
  // The words after "must", such as "be at most 5". They never quote the value.
  std::string demand;
};

std::optional<Misfit> misfit(const Field& field, json::View value);

// Whether `value` is a string that would have the type without its quotes.
bool is_quoted(FieldType type, json::View value);

}  // namespace ctxvc::policy
