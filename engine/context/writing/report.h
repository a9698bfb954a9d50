#pragma once

#include "engine/context/policy/judge.h"
#include "engine/context/reading/reading.h"

namespace ctxvc {

// Validates a whole state against its policy, and adds warnings for waiting claims and broken
// links.
policy::Report report_on(const Reading& reading, const policy::Policy& policy);

}  // namespace ctxvc
