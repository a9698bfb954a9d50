#include "engine/context/policy/condition.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace ctxvc::policy {
namespace {

// A numeric string counts as its number: the command line stores `900` as a string, and that must
// not evade a limit.
bool within(std::span<const Bound> bounds, json::View value) {
  const std::string text = spells(value, json::Type::kNumber) ? value.text() : "";
  const json::View number = text.empty() ? value : json::View(text);
  return number.type() == json::Type::kNumber &&
         std::ranges::all_of(bounds, [&](const Bound& bound) { return bound.admits(number); });
}

bool passes(const Test& test, const LiveFact& fact) {
  return test.exists && (!test.trust || fact.trust >= *test.trust) &&
         (!test.source || fact.authority >= *test.source) &&
         (test.among.empty() || test.among.contains(fact.value)) &&
         (test.not_among.empty() || !test.not_among.contains(fact.value)) &&
         (test.bounds.empty() || within(test.bounds, fact.value)) &&
         (!test.pattern || test.pattern->matches(fact.value));
}

bool is_weak(Trust trust, Authority authority) {
  return trust < Trust::kVerified || authority < Authority::kApi;
}

bool accepts_weak_facts(const Test& test) {
  return is_weak(test.trust.value_or(Trust::kVerified), test.source.value_or(Authority::kApi));
}

std::string describe_test(const Test& test, bool hidden) {
  std::string out;
  const auto say = [&](std::string_view words) { out.append(out.empty() ? "" : " and ") += words; };
  if (!test.among.empty()) say("is " + alternatives(test.among.listed()));
  if (!test.not_among.empty()) say("is not " + alternatives(test.not_among.listed()));
  for (const Bound& bound : test.bounds) say("is " + bound.describe());
  if (test.pattern) say("matches " + in_quotes(test.pattern->text()));
  if (hidden && !out.empty()) out = fmt::format("is as the policy says {}", kHidden);
  if (test.trust) say(fmt::format("is at least {}", name_of(*test.trust)));
  if (test.source) say(fmt::format("has at least the authority of {}", name_of(*test.source)));
  if (out.empty()) say(test.exists ? "is set" : "is missing");
  return in_quotes(test.key) + ' ' + out;
}

}  // namespace

bool Bound::admits(json::View other_number) const {
  const auto order = compare_numbers(other_number, json::View(number));
  return std::is_eq(order) ? inclusive : std::is_gt(order) == lower;
}

std::string Bound::describe() const {
  const char* words =
      lower ? (inclusive ? "at least" : "above") : (inclusive ? "at most" : "below");
  return fmt::format("{} {}", words, abridge(number));
}

Condition::Condition(Test test)
    : form_(Form::kTest), test_(std::make_shared<Test>(std::move(test))), keys_{test_->key} {}

Condition::Condition(Form form, std::vector<Condition> parts)
    : form_(form), parts_(std::move(parts)) {
  for (const Condition& part : parts_) {
    keys_.insert(keys_.end(), part.keys_.begin(), part.keys_.end());
  }
  std::sort(keys_.begin(), keys_.end());
  keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
}

bool Condition::holds(const Facts& facts) const {
  return evaluate(facts, Doubt::kNothing) == Truth::kTrue;
}

bool Condition::confirmed(const Facts& facts) const {
  return evaluate(facts, Doubt::kWeakFacts) == Truth::kTrue;
}

Condition::Truth Condition::evaluate(const Facts& facts, Doubt doubt) const {
  if (form_ == Form::kTest) {
    const auto fact = facts(test_->key);
    if (fact && doubt == Doubt::kWeakFacts && is_weak(fact->trust, fact->authority) &&
        !accepts_weak_facts(*test_)) {
      return Truth::kDoubtful;
    }
    return (fact ? passes(*test_, *fact) : !test_->exists) ? Truth::kTrue : Truth::kFalse;
  }
  if (form_ == Form::kNot) {
    const Truth inner = parts_.front().evaluate(facts, doubt);
    if (inner == Truth::kDoubtful) return inner;
    return inner == Truth::kTrue ? Truth::kFalse : Truth::kTrue;
  }
  const Truth decisive = form_ == Form::kAll ? Truth::kFalse : Truth::kTrue;
  Truth result = form_ == Form::kAll ? Truth::kTrue : Truth::kFalse;
  for (const Condition& part : parts_) {
    const Truth truth = part.evaluate(facts, doubt);
    if (truth == decisive) return truth;
    if (truth == Truth::kDoubtful) result = truth;
  }
  return result;
}

std::string Condition::describe(const Facts& facts) const {
  if (form_ == Form::kTest) {
    const auto fact = facts ? facts(test_->key) : std::nullopt;
    return describe_test(*test_, test_->pii || (fact && fact->pii));
  }
  if (form_ == Form::kNot) return "not (" + parts_.front().describe(facts) + ')';
  constexpr size_t kWordsBytesMax = 1000;
  std::string out;
  for (const Condition& part : parts_) {
    if (!out.empty()) out += form_ == Form::kAll ? " and " : " or ";
    if (out.size() > kWordsBytesMax) return out + "...";
    out += part.parts_.size() > 1 ? '(' + part.describe(facts) + ')' : part.describe(facts);
  }
  return out;
}

}  // namespace ctxvc::policy
