#pragma once

#include <span>

#include "engine/context/policy/policy.h"

// Checks a write, or a whole state, against a policy. These are pure functions.
namespace ctxvc::policy {

// One violation or warning. No part of it shows a value that is marked `pii`.
struct Finding {
  std::string key;      // The field, or the rule's or hold's name.
  std::string rule;     // One word: `type`, `required`, `transition`, `hold` and so on.
  std::string value;    // JSON; cut to a short string if long. Empty if there is none to show.
  std::string message;  // A sentence with the field, its value, the rule and how to fix it.
};

// A list holds at most this many findings, plus a last one with the rule `more` that counts the
// rest.
inline constexpr size_t kFindingsMax = 100;

// How far a task may move in one commit. With kAnyPath or kAnywhere the write stands for a series
// of writes, so a hold blocks it only if the hold is still open afterwards.
enum class Moves { kOneStep, kAnyPath, kAnywhere };

// Returns the reasons to refuse a write: a value of the wrong type, range or pattern, a transition
// that is not allowed, or a change that a rule or a hold forbids. `written` are the keys that the
// write sets or removes. The cost is proportional to their number, not to the policy's size.
std::vector<Finding> check_write(const Policy& policy, const Facts& before, const Facts& after,
                                 std::span<const std::string> written, Moves moves);

// The holds that are in force and not yet confirmed.
std::vector<Finding> open_holds(const Policy& policy, const Facts& facts);

struct Report {
  std::vector<Finding> errors;    // Any error makes the state red.
  std::vector<Finding> warnings;  // With no errors, any warning makes it yellow.
};

Report validate(const Policy& policy, const Facts& facts, Time now);

// Whether the field must be present, given the other facts.
bool is_required(const Field& field, const Facts& facts);

}  // namespace ctxvc::policy
