#pragma once

#include "engine/context/policy/policy.h"

// Whether a value fits its field, apart from any other fact.
namespace ctxvc::policy {

struct Misfit {
  std::string_view rule;  // `type`, `values`, `pattern` or `range`.
  std::string demand;     // What follows "must": "be at most 5". Says nothing of the value.
};

std::optional<Misfit> misfit(const Field& field, json::View value);

// Whether `value` is a string that would have the type without its quotes.
bool is_quoted(FieldType type, json::View value);

}  // namespace ctxvc::policy
