#pragma once

#include "engine/context/policy/judge.h"
#include "engine/context/reading/reading.h"

namespace ctxvc {

// Judges a whole state: by its policy, and by what waits for a person.
policy::Report report_on(const Reading& reading, const policy::Policy& policy);

}  // namespace ctxvc
