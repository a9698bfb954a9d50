#include "engine/context/writing/deadlines.h"

#include "base/error.h"

namespace ctxvc {

std::vector<Deadline> deadlines(const policy::Policy& policy, const Reading& reading) {
  std::vector<Deadline> found;
  for (const policy::Task& task : policy.tasks) {
    if (reading.state().fact(task.key) == nullptr) continue;
    std::optional<FactView> state = reading.live_fact(task.key);
    const policy::Step* step = state ? task.step(json::View(state->value->bytes)) : nullptr;
    if (step == nullptr || !step->deadline || !state->inherited_from.empty()) continue;
    const Time time = std::min(state->fact->observed_at, kNever - 2 * kDurationMax);
    found.push_back({time + step->deadline->after, std::move(*state), step->deadline->to});
  }
  return found;
}

Time next_deadline(const policy::Policy& policy, const Reading& reading) {
  Time next = kNever;
  for (const Deadline& deadline : deadlines(policy, reading)) next = std::min(next, deadline.time);
  return next;
}

Time next_deadline(const Reading& reading) {
  try {
    return next_deadline(*reading.policy(), reading);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    return kNever;
  }
}

}  // namespace ctxvc
