#include "engine/context/policy/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "engine/context/policy/fit.h"

namespace ctxvc::policy {
namespace {

class Findings {
 public:
  void add(std::optional<Finding> finding) {
    if (finding && ++count_ <= kFindingsMax) kept_.push_back(std::move(*finding));
  }

  std::vector<Finding> take() && {
    if (count_ > kFindingsMax) {
      kept_.push_back({.rule = "more",
                       .message = fmt::format("{} more are not shown; mend these first",
                                              count_ - kFindingsMax)});
    }
    return std::move(kept_);
  }

 private:
  std::vector<Finding> kept_;
  size_t count_ = 0;
};

bool is_personal(const Field* field, const LiveFact& fact) {
  return fact.pii || (field != nullptr && field->pii);
}

// The one place where a fact's value enters a finding.
Finding about(const std::string& key, const LiveFact& fact, bool personal, std::string_view rule,
              std::string_view complaint) {
  const std::string value = personal ? "" : abridge(fact.value.raw());
  return {key, std::string(rule), value,
          fmt::format("{} is {}, but {}", in_quotes(key), personal ? kHidden : value, complaint)};
}

std::optional<Finding> check_value(const Field& field, const LiveFact& fact) {
  const auto found = misfit(field, fact.value);
  if (!found) return std::nullopt;
  const bool quoted = is_quoted(field.type, fact.value);
  const bool bare = field.type == FieldType::kString && !fact.value.is_string();
  return about(field.key, fact, is_personal(&field, fact), found->rule,
               fmt::format("must {}{}", found->demand,
                           quoted ? ", not a string; send it as a JSON value, without quotes"
                           : bare ? "; put it in quotes"
                                  : ""));
}

bool is_part_of(json::View value, json::View whole) {
  if (value.is_string() && whole[value.text()]) return true;
  const std::string wanted = canonical(value);
  const auto same = [&](json::View other) {
    return other.type() == value.type() && canonical(other) == wanted;
  };
  return same(whole) || std::ranges::any_of(whole.elements(), same);
}

enum class IfMissing { kPass, kFail };

std::optional<Finding> check_reference(const Policy& policy, const Field& field,
                                       const LiveFact& fact, const Facts& facts,
                                       IfMissing if_missing) {
  if (field.references.empty()) return std::nullopt;
  const auto other = facts(field.references);
  if (other ? is_part_of(fact.value, other->value) : if_missing == IfMissing::kPass) {
    return std::nullopt;
  }
  const std::string name = in_quotes(field.references);
  std::string complaint = fmt::format("refers to {0}, which is missing; set {0}", name);
  if (other) {
    const bool hidden = is_personal(policy.field(field.references), *other);
    complaint = fmt::format("must {} {}, which is {}",
                            other->value.is_array()    ? "be an element of"
                            : other->value.is_object() ? "be a key of"
                                                       : "equal",
                            name, hidden ? kHidden : abridge(other->value.raw()));
  }
  return about(field.key, fact, is_personal(&field, fact), "references", complaint);
}

bool leads_to(const Task& task, const std::vector<std::string>& first, std::string_view goal) {
  std::set<std::string_view> seen(first.begin(), first.end());
  std::vector<std::string_view> pending(first.begin(), first.end());
  while (!pending.empty() && !seen.contains(goal)) {
    const Step* step = task.step_named(pending.back());
    pending.pop_back();
    for (const std::string& next : step->next) {
      if (seen.insert(next).second) pending.push_back(next);
    }
  }
  return seen.contains(goal);
}

// Checks a task's transition. `fact` must name a step. If the old value names no step, the task
// counts as starting afresh.
std::optional<Finding> check_move(const Task& task, const Field& field,
                                  const std::optional<LiveFact>& old, const LiveFact& fact,
                                  Moves moves) {
  const Step* from = old ? task.step(old->value) : nullptr;
  const Step* to = task.step(fact.value);
  if (moves == Moves::kAnywhere || from == to) return std::nullopt;
  if (from == nullptr && task.initial.empty()) return std::nullopt;
  const std::vector<std::string>& next = from != nullptr ? from->next : task.initial;
  if (moves == Moves::kOneStep ? std::ranges::find(next, to->name) != next.end()
                               : leads_to(task, next, to->name)) {
    return std::nullopt;
  }
  if (is_personal(&field, fact) || (old && old->pii)) {
    return about(task.key, fact, true, "transition", "can't move there; see the task's states");
  }
  std::vector<std::string> quoted;
  std::ranges::transform(next, std::back_inserter(quoted), json::quote);
  const std::string was = from != nullptr ? abridge(old->value.raw()) : "";
  return about(task.key, fact, false, "transition",
               from == nullptr ? "must start as " + alternatives(quoted)
               : next.empty()
                   ? fmt::format("{} is final; remove the key to start again", was)
                   : fmt::format("from {} it may only move to {}", was, alternatives(quoted)));
}

bool is_broken(const Rule& rule, const Facts& facts) {
  return (!rule.when || rule.when->holds(facts)) && rule.condition.holds(facts) == rule.forbids;
}

// Lists the current values of the condition's keys: "'amount' is 900, 'receipt' is missing".
std::string readings(const Policy& policy, const Condition& condition, const Facts& facts) {
  constexpr size_t kReadingsMax = 8;
  const std::span keys(condition.keys());
  std::string out;
  for (const std::string& key : keys.first(std::min(keys.size(), kReadingsMax))) {
    const auto fact = facts(key);
    out += fmt::format("{}{} is {}", out.empty() ? "" : ", ", in_quotes(key),
                       !fact                                   ? "missing"
                       : is_personal(policy.field(key), *fact) ? std::string(kHidden)
                                                               : abridge(fact->value.raw()));
  }
  return out;
}

// Appends the `message` that the policy's author wrote for the rule or hold, if there is one.
std::string with_advice(const std::string& sentence, const std::string& advice) {
  return advice.empty() ? sentence : sentence + ". " + advice;
}

// `marks` says which facts are personal.
Finding broken_rule(const Policy& policy, const Rule& rule, const Facts& facts,
                    const Facts& marks) {
  const std::string sentence = fmt::format(
      "{}, but the rule {} {} that {}{}", readings(policy, rule.condition, facts),
      in_quotes(rule.name), rule.forbids ? "forbids" : "requires", rule.condition.describe(marks),
      rule.when ? " while " + rule.when->describe(marks) : "");
  return {rule.name, "rule", "", with_advice(sentence, rule.message)};
}

bool is_open(const Hold& hold, const Facts& facts) {
  return hold.when.holds(facts) && !hold.until.confirmed(facts);
}

// A write can't escape a hold by making its `when` false in the same commit. It may consume the
// confirmation, though: `until` counts if it is confirmed before the write or after it.
bool is_blocked(const Hold& hold, const Facts& before, const Facts& after, Moves moves) {
  if (!hold.blocks->holds(after) || hold.blocks->holds(before)) return false;
  const bool caused =
      hold.when.holds(after) || (moves == Moves::kOneStep && hold.when.holds(before));
  return caused && !hold.until.confirmed(after) && !hold.until.confirmed(before);
}

Finding open_hold(const Hold& hold, const Facts& facts, const Facts& marks) {
  const std::string sentence = fmt::format(
      "the hold {} is open because {}, and {}waits until {}{}", in_quotes(hold.name),
      hold.when.describe(marks),
      hold.blocks ? fmt::format("a write after which {} ", hold.blocks->describe(marks)) : "",
      hold.until.describe(marks),
      hold.until.holds(facts) ? "; that must be verified, and come from a user: or api: source"
                              : "");
  return {hold.name, "hold", "", with_advice(sentence, hold.message)};
}

void add_open_holds(Findings& findings, const Policy& policy, const Facts& facts) {
  for (const Hold& hold : policy.holds) {
    if (is_open(hold, facts)) findings.add(open_hold(hold, facts, facts));
  }
}

std::optional<Finding> check_written(const Policy& policy, const Concerns& concerns,
                                     const Facts& before, const Facts& after, Moves moves) {
  if (!concerns.field) return std::nullopt;
  const Field& field = policy.fields[*concerns.field];
  const auto fact = after(field.key);
  if (!fact) return std::nullopt;
  auto finding = check_value(field, *fact);
  if (!finding && concerns.task) {
    finding = check_move(policy.tasks[*concerns.task], field, before(field.key), *fact, moves);
  }
  return finding ? finding : check_reference(policy, field, *fact, after, IfMissing::kPass);
}

Finding missing(const Field& field, const Facts& facts) {
  return {field.key, "required", "",
          fmt::format("{} is missing, but is required{}; set it", in_quotes(field.key),
                      field.required ? "" : " while " + field.required_when->describe(facts))};
}

std::optional<Finding> check_age(const Field& field, const LiveFact& fact, Time now) {
  if (!field.max_age || fact.observed_at >= now - *field.max_age) return std::nullopt;
  return about(field.key, fact, is_personal(&field, fact), "max_age",
               fmt::format("was observed at {}, over {} ago; check it and set it again",
                           format_time(fact.observed_at), format_duration(*field.max_age)));
}

}  // namespace

std::vector<Finding> check_write(const Policy& policy, const Facts& before, const Facts& after,
                                 std::span<const std::string> written, Moves moves) {
  Findings findings;
  std::set<size_t> rules;
  std::set<size_t> holds;
  for (const std::string& key : written) {
    const Concerns* concerns = policy.concerns(key);
    if (concerns == nullptr) continue;
    findings.add(check_written(policy, *concerns, before, after, moves));
    rules.insert(concerns->rules.begin(), concerns->rules.end());
    holds.insert(concerns->holds.begin(), concerns->holds.end());
  }
  // Describing a condition can reveal the value that the write replaces, so a key counts as
  // personal if either its old or its new fact is.
  const auto marks = [&](const std::string& key) {
    const auto old = before(key);
    return old && old->pii ? old : after(key);
  };
  for (const size_t index : rules) {
    const Rule& rule = policy.rules[index];
    if (is_broken(rule, after) && !is_broken(rule, before)) {
      findings.add(broken_rule(policy, rule, after, marks));
    }
  }
  for (const size_t index : holds) {
    const Hold& hold = policy.holds[index];
    if (is_blocked(hold, before, after, moves)) findings.add(open_hold(hold, after, marks));
  }
  return std::move(findings).take();
}

std::vector<Finding> open_holds(const Policy& policy, const Facts& facts) {
  Findings findings;
  add_open_holds(findings, policy, facts);
  return std::move(findings).take();
}

Report validate(const Policy& policy, const Facts& facts, Time now) {
  Findings errors;
  Findings warnings;
  add_open_holds(warnings, policy, facts);
  for (const Field& field : policy.fields) {
    if (const auto fact = facts(field.key)) {
      errors.add(check_value(field, *fact));
      errors.add(check_reference(policy, field, *fact, facts, IfMissing::kFail));
      warnings.add(check_age(field, *fact, now));
    } else if (is_required(field, facts)) {
      errors.add(missing(field, facts));
    }
  }
  for (const Rule& rule : policy.rules) {
    if (is_broken(rule, facts)) errors.add(broken_rule(policy, rule, facts, facts));
  }
  return {std::move(errors).take(), std::move(warnings).take()};
}

bool is_required(const Field& field, const Facts& facts) {
  return field.required || (field.required_when && field.required_when->holds(facts));
}

}  // namespace ctxvc::policy
