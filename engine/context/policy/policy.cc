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

std::string Rendering::recall_prefix_for(std::string_view context) const {
  size_t end = 0;
  for (std::string_view pattern = recall_from; !pattern.empty();) {
    const std::string_view wanted = pattern.substr(0, pattern.find('/'));
    pattern.remove_prefix(std::min(wanted.size() + 1, pattern.size()));
    const size_t begin = end == 0 ? 0 : end + 1;
    if (begin > context.size()) return "";
    end = std::min(context.find('/', begin), context.size());
    if (wanted != "*" && wanted != context.substr(begin, end - begin)) return "";
  }
  return std::string(context.substr(0, end));
}

}  // namespace ctxvc::policy
