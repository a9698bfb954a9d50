#pragma once

#include <span>

#include "engine/context/policy/policy.h"

// What a policy says of a write, and of a whole state. Pure functions.
namespace ctxvc::policy {

// Something that can be acted on. No part of it shows a value that is marked `pii`.
struct Finding {
  std::string key;      // The field, or the rule's or hold's name.
  std::string rule;     // One word: `type`, `required`, `transition`, `hold` and so on.
  std::string value;    // JSON; cut to a short string if long. Empty if there is none to show.
  std::string message;  // The field, its value, the rule and the cure, as a sentence.
};

// No list has more findings than this, but for a last one, `more`, that counts the rest.
inline constexpr size_t kFindingsMax = 100;

// How far a task may move in one commit.
// Beyond one step, the write stands for several, and only the holds that it leaves open block it.
enum class Moves { kOneStep, kAnyPath, kAnywhere };

// Why a write must be refused: a value of the wrong type, range or pattern, a transition that is
// not allowed, or a step into what a rule or a hold forbids. `written` are the keys that it sets
// or removes. Costs in proportion to those, not to the policy.
std::vector<Finding> check_write(const Policy& policy, const Facts& before, const Facts& after,
                                 std::span<const std::string> written, Moves moves);

// The holds that are in force and not yet confirmed.
std::vector<Finding> open_holds(const Policy& policy, const Facts& facts);

struct Report {
  std::vector<Finding> errors;    // Any makes it red.
  std::vector<Finding> warnings;  // Otherwise any makes it yellow.
};

Report validate(const Policy& policy, const Facts& facts, Time now);

// Whether the field must be present, given the other facts.
bool is_required(const Field& field, const Facts& facts);

}  // namespace ctxvc::policy
