#pragma once

#include <memory>
#include <string>

#include "engine/context/policy/condition.h"
#include "engine/repository/history/values.h"

// A patch is a fact that has a `when`. These are about that condition.
namespace ctxvc {

// From YAML or JSON to the JSON that is stored. Throws kInvalid, and `what` names the text there.
std::string checked_condition(std::string_view text, const std::string& what);

// Parsed once for as long as the value is cached. Null if any of it has been forgotten, or if a
// bundle brought one that makes no sense: such a patch applies nowhere.
std::shared_ptr<const policy::Condition> condition_at(Values& values, ValueId when);

}  // namespace ctxvc
