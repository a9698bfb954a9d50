#pragma once

#include <string>
#include <vector>

#include "engine/context/policy/policy.h"
#include "engine/context/reading/reading.h"

namespace ctxvc {

// A task whose step has a deadline, and where it goes then.
struct Deadline {
  Time time;
  FactView state;
  std::string to;
};

std::vector<Deadline> deadlines(const policy::Policy& policy, const Reading& reading);
// The earliest of them, or kNever.
Time next_deadline(const policy::Policy& policy, const Reading& reading);
// The same under the reading's own policy. One that no longer parses has no deadlines.
Time next_deadline(const Reading& reading);

}  // namespace ctxvc
