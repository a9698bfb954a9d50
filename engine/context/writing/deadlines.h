#pragma once

#include <string>
#include <vector>

#include "engine/context/policy/policy.h"
#include "engine/context/reading/reading.h"

namespace ctxvc {

// The deadline of a task's current step. `state` is the task's fact, and `to` is the step that it
// moves to at `time`.
struct Deadline {
  Time time;
  FactView state;
  std::string to;
};

std::vector<Deadline> deadlines(const policy::Policy& policy, const Reading& reading);
// The earliest of `deadlines`, or kNever.
Time next_deadline(const policy::Policy& policy, const Reading& reading);
// The earliest deadline under the reading's own policy. A policy that no longer parses has none.
Time next_deadline(const Reading& reading);

}  // namespace ctxvc
