#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/context/policy/value.h"
#include "engine/repository/objects/fact.h"

namespace ctxvc::policy {

// The view of a fact that a policy works with. `value` is valid until the policy function that
// looked it up returns.
struct LiveFact {
  json::View value;
  Authority authority;
  Trust trust;
  Time observed_at;
  bool pii;
};
// Looks up a fact by its key. Returns nothing unless the fact is live.
using Facts = std::function<std::optional<LiveFact>(const std::string& key)>;

// One end of a range.
struct Bound {
  std::string number;  // JSON.
  bool lower;
  bool inclusive;

  bool admits(json::View other_number) const;
  // "at least 5".
  std::string describe() const;
};

// A test of one fact, which must meet every constraint that is set. A missing fact passes only if
// `exists` is false.
struct Test {
  std::string key;
  bool pii = false;  // Whether the key's field is declared `pii`.
  bool exists = true;
  ValueSet among;  // The allowed values. If empty, any is allowed.
  ValueSet not_among;
  std::vector<Bound> bounds;
  std::optional<Pattern> pattern;
  std::optional<Trust> trust;       // The lowest trust that passes.
  std::optional<Authority> source;  // The lowest authority that passes.
};

class Condition {
 public:
  enum class Form { kTest, kAll, kAny, kNot };

  explicit Condition(Test test);
  // `kNot` has one part.
  Condition(Form form, std::vector<Condition> parts);

  bool holds(const Facts& facts) const;
  // Whether the condition holds when only verified facts from a user or an API are believed. A test
  // that names a lower trust or source also accepts facts of that level.
  bool confirmed(const Facts& facts) const;

  // The keys that the condition reads, each once.
  const std::vector<std::string>& keys() const { return keys_; }
  // Describes the condition for an error message: "'order_status' is \"cancelled\"". It omits the
  // value that a key is compared with if the key's field, or its fact in `facts`, is marked `pii`.
  std::string describe(const Facts& facts = {}) const;

  Form form() const { return form_; }
  const Test& test() const { return *test_; }  // Only for `Form::kTest`.
  const std::vector<Condition>& parts() const { return parts_; }

 private:
  // Three-valued logic, so that `not` can't turn a doubtful fact into a confirmation.
  enum class Truth { kFalse, kDoubtful, kTrue };
  enum class Doubt { kNothing, kWeakFacts };
  Truth evaluate(const Facts& facts, Doubt doubt) const;

  Form form_;
  std::shared_ptr<const Test> test_;
  std::vector<Condition> parts_;
  std::vector<std::string> keys_;
};

}  // namespace ctxvc::policy
