#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

constexpr size_t kStepsMax = 1000;

std::vector<std::string> read_targets(const yaml::Node* node,
                                      std::span<const std::string_view> states) {
  std::vector<std::string> targets;
  if (node == nullptr) return targets;
  for (const yaml::Node& item : node->items()) {
    if (std::ranges::find(states, item.text()) == states.end()) {
      item.refuse(fmt::format("{} is not a state of this task; {}", in_quotes(item.text()),
                              suggest(item.text(), states)));
    }
    targets.push_back(item.text());
  }
  return targets;
}

Step::Deadline read_deadline(const yaml::Node& node, const Step& step) {
  node.allow_keys({"after", "to"});
  const yaml::Node& to = node.at("to");
  if (to.text() == step.name) to.refuse("a deadline must leave its state; name another");
  if (std::ranges::find(step.next, to.text()) == step.next.end()) {
    to.refuse(fmt::format("{} may not move to {}; add that to the state's `to`",
                          in_quotes(step.name), in_quotes(to.text())));
  }
  return {read_positive_duration(node.at("after")), to.text()};
}

Task read_task(const yaml::Node& node) {
  node.allow_keys({"initial", "states"});
  const yaml::Node& states = node.at("states");
  if (states.entries().empty() || states.entries().size() > kStepsMax) {
    states.refuse(fmt::format("a task has from 1 to {} states", kStepsMax));
  }
  std::vector<std::string_view> names;
  for (const yaml::Node& state : states.entries())
    names.push_back(checked_name(state, state.key()));

  const yaml::Node* initial = node.find("initial");
  Task task{.key = checked_name(node, node.key()), .initial = read_targets(initial, names)};
  if (initial != nullptr && task.initial.empty()) {
    initial->refuse("the task could never start; name a state, or leave this out to allow any");
  }
  for (const yaml::Node& state : states.entries()) {
    state.allow_keys({"to", "set", "drop", "deadline", "description"});
    Step step{.name = state.key(),
              .next = read_targets(state.find("to"), names),
              .description = optional_text(state, "description")};
    if (const auto* deadline = state.find("deadline"))
      step.deadline = read_deadline(*deadline, step);
    task.steps.push_back(std::move(step));
  }
  return task;
}

// Declares the field that holds the task's step. The `fields` section may already have given the
// key other attributes, such as `critical`.
void declare_field(Policy& policy, const Task& task, const yaml::Node& node) {
  std::optional<size_t>& index = policy.by_key[task.key].field;
  if (!index) {
    index = policy.fields.size();
    policy.fields.push_back({.key = task.key, .layer = Layer::kTask});
  }
  Field& field = policy.fields[*index];
  if (field.layer != Layer::kTask) {
    node.refuse(
        fmt::format("it is a field of the {} layer; move that under `task`", name_of(field.layer)));
  }
  const bool textual = field.type == FieldType::kAny || field.type == FieldType::kString;
  if (!textual || !field.values.empty() || field.pattern) {
    node.refuse("its states are its values; remove the field's type, values, pattern and range");
  }
  field.type = FieldType::kString;
  for (const Step& step : task.steps) field.values.add(json::quote(step.name));
}

const std::string& effect_key(const Policy& policy, const yaml::Node& place,
                              const std::string& key) {
  if (policy.task(key) != nullptr) {
    place.refuse(fmt::format("{} is a task, which only a write or a deadline moves; remove it here",
                             in_quotes(key)));
  }
  return checked_name(place, key);
}

void read_effects(const Policy& policy, Step& step, const yaml::Node& state) {
  std::set<std::string_view> set_keys;
  if (const yaml::Node* set = state.find("set")) {
    for (const yaml::Node& entry : set->entries()) {
      const std::string& key = effect_key(policy, entry, entry.key());
      step.set.emplace_back(key, read_value(entry, policy.field(key)));
      set_keys.insert(key);
    }
  }
  if (const yaml::Node* drop = state.find("drop")) {
    std::set<std::string_view> dropped;
    for (const yaml::Node& item : drop->items()) {
      const std::string& key = effect_key(policy, item, item.text());
      if (set_keys.contains(key)) item.refuse("the state also sets it; keep one");
      if (const Field* field = policy.field(key); field != nullptr && field->required) {
        item.refuse("it is always required; keep it, or require it only `when` it is needed");
      }
      if (dropped.insert(key).second) step.drop.push_back(key);
    }
  }
}

}  // namespace

void read_tasks(Reader& reader, const yaml::Node& section) {
  Policy& policy = reader.policy;
  for (const yaml::Node& node : section.entries()) {
    policy.tasks.push_back(read_task(node));
    declare_field(policy, policy.tasks.back(), node);
    policy.by_key[node.key()].task = policy.tasks.size() - 1;
  }
}

void read_entry_effects(Reader& reader, const yaml::Node& tasks_section) {
  auto task = reader.policy.tasks.begin();
  for (const yaml::Node& node : tasks_section.entries()) {
    auto step = (task++)->steps.begin();
    for (const yaml::Node& state : node.at("states").entries()) {
      read_effects(reader.policy, *step++, state);
    }
  }
}

}  // namespace ctxvc::policy
