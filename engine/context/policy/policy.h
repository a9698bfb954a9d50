#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/json_view.h"
#include "base/type_map.h"
#include "engine/context/policy/condition.h"
#include "engine/repository/objects/fact.h"
#include "engine/text/entities/phrases.h"
#include "engine/text/redaction/detectors.h"

// A policy as data. docs/policy.md describes the YAML. Nothing here touches a store.
namespace ctxvc::policy {

enum class FieldType { kAny, kString, kNumber, kInteger, kBoolean, kList, kObject };

struct Field {
  std::string key;
  Layer layer = Layer::kSession;
  // Defaults for a write that doesn't give its own.
  std::string kind;
  std::optional<int32_t> priority;
  std::optional<Duration> ttl;

  bool critical = false;
  bool pii = false;       // A write can't clear this mark.
  bool is_shown = false;  // A prompt has the value, although it is personal.

  FieldType type = FieldType::kAny;
  ValueSet values;  // The allowed values. If empty, any is allowed.
  std::optional<Pattern> pattern;
  std::vector<Bound> bounds;
  bool required = false;
  std::optional<Condition> required_when;
  std::string references;  // Another key that the value must equal or be found in, or empty.
  std::optional<Duration> max_age;
  std::optional<size_t> tokens;  // The most tokens that its value may take in a prompt.
  std::string description;
};

// One step of a task.
struct Step {
  struct Deadline {
    Duration after;
    std::string to;
  };

  std::string name;
  std::vector<std::string> next;
  // The keys and JSON values to set, and the keys to drop, on entering the step.
  std::vector<std::pair<std::string, std::string>> set;
  std::vector<std::string> drop;
  std::optional<Deadline> deadline;
  std::string description;
};

// A state machine. The fact at `key` holds the name of the current step.
struct Task {
  std::string key;
  std::vector<Step> steps;
  std::vector<std::string> initial;  // If empty, it may start anywhere.

  // Null if `value` names no step.
  const Step* step(json::View value) const;
  const Step* step_named(std::string_view name) const;
};

// While `when` holds, or always if there is none, `condition` is forbidden or required.
struct Rule {
  std::string name;
  std::optional<Condition> when;
  Condition condition;
  bool forbids;
  std::string message;
};

// A hold is open while `when` holds and `until` is not confirmed.
struct Hold {
  std::string name;
  Condition when;
  Condition until;
  std::optional<Condition> blocks;
  std::string message;
};

// What a write of one key must be checked against, as indexes into a policy's lists.
struct Concerns {
  std::optional<size_t> field;
  std::optional<size_t> task;
  std::vector<size_t> rules;
  std::vector<size_t> holds;
};

enum class OnDetect { kAllow, kFlag, kRefuse, kForget };

// How a history that doesn't fit a prompt is shortened by age: the newest `whole` turns stay whole
// if they can, and the `shortened` turns before them are shortened.
struct Window {
  size_t whole = 3;
  size_t shortened = 5;
  entities::Phrases actions;
  entities::Phrases sentiment;
  size_t fingerprint = 0;  // A hash of the word lists, for cache keys.
};

// How prompts are made. Sizes are in tokens.
struct Rendering {
  size_t budget = 8000;
  std::array<std::optional<size_t>, 3> layer_tokens;  // Indexed by `Layer`.
  std::optional<size_t> field_tokens;                 // For a fact whose field has no cap.
  std::optional<size_t> result_tokens;  // For an old tool result, when the prompt is over budget.
  std::map<std::string, std::vector<std::string>, std::less<>> tool_fields;
  privacy::Detectors mask;
  std::shared_ptr<const Window> window;  // Null unless the history is graded.
  bool recalls = true;
  std::optional<size_t> recall_tokens;
  std::string recall_from;  // A prefix, in which a segment `*` stands for the context's own.

  // That prefix for one context. Empty if there is none, or if the context is not under it.
  std::string recall_prefix_for(std::string_view context) const;

  // What to keep of the tool's long results. Empty if the policy doesn't say.
  std::span<const std::string> fields_of(std::string_view tool) const {
    const auto found = tool_fields.find(tool);
    return found != tool_fields.end() ? found->second : std::span<const std::string>();
  }
};

// Immutable once parsed, and then thread-safe. A default one has no rules, and the built-in kinds.
struct Policy {
  std::vector<Field> fields;  // In declared order.
  std::map<std::string, Decay, std::less<>> kinds = built_in_kinds();
  std::vector<Task> tasks;
  std::vector<Rule> rules;
  std::vector<Hold> holds;
  std::array<OnDetect, privacy::kDetectorCount> on_detect{};
  Rendering rendering;

  TypeMap sections;       // The sections that modules have parsed, by type.
  bool has_jobs = false;  // Whether a section needs its module's job to run after each write.

  struct KeyHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, Concerns, KeyHash, std::equal_to<>> by_key;

  // Lookups by key, in constant time. Each returns null if the key has no such entry.
  const Concerns* concerns(std::string_view key) const;
  const Field* field(std::string_view key) const;
  const Task* task(std::string_view key) const;

  static std::map<std::string, Decay, std::less<>> built_in_kinds();
};

// A JSON Schema (2020-12) for an object that has the policy's fields as its properties.
std::string fields_as_json_schema(const Policy& policy);

}  // namespace ctxvc::policy
