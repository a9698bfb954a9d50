#include "engine/context/policy/policy.h"

#include <algorithm>

namespace ctxvc::policy {

const Step* Task::step(json::View value) const {
  return value.is_string() ? step_named(value.text()) : nullptr;
}

const Step* Task::step_named(std::string_view name) const {
  const auto found = std::ranges::find(steps, name, &Step::name);
  return found == steps.end() ? nullptr : &*found;
}

const Concerns* Policy::concerns(std::string_view key) const {
  const auto found = by_key.find(key);
  return found == by_key.end() ? nullptr : &found->second;
}

const Field* Policy::field(std::string_view key) const {
  const Concerns* found = concerns(key);
  return found != nullptr && found->field ? &fields[*found->field] : nullptr;
}

const Task* Policy::task(std::string_view key) const {
  const Concerns* found = concerns(key);
  return found != nullptr && found->task ? &tasks[*found->task] : nullptr;
}

std::map<std::string, Decay, std::less<>> Policy::built_in_kinds() {
  return {{"fact", {1.0, 0.92, 0}},
          {"preference", {1.0, 0.99, 0}},
          {"api", {0.8, 0.85, 0.01}},
          {"summary", {0.3, 0.70, 0.01}}};
}

}  // namespace ctxvc::policy
