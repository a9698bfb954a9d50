#pragma once

#include <memory>
#include <string>

#include "engine/context/policy/condition.h"
#include "engine/repository/history/values.h"

// A patch is a fact that has a `when` condition. These functions parse that condition.
namespace ctxvc {

// Checks a condition in YAML or JSON, and returns the JSON to store. Throws kInvalid, and `what` is
// what the error calls the text.
std::string checked_condition(std::string_view text, const std::string& what);

// Returns the parsed condition, which is cached with its value. Null if any of its text has been
// forgotten, or if it came from a bundle and doesn't parse. Such a patch applies nowhere.
std::shared_ptr<const policy::Condition> condition_at(Values& values, ValueId when);

}  // namespace ctxvc
