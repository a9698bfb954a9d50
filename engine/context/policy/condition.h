#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/context/policy/value.h"
#include "engine/repository/objects/fact.h"

namespace ctxvc::policy {

// What a policy may know of a fact. The value lasts as long as the call that asked for it.
struct LiveFact {
  json::View value;
  Authority authority;
  Trust trust;
  Time observed_at;
  bool pii;
};
// Empty unless the key is live.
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

// What one fact must be like: all of it. A missing fact passes only if `exists` is false.
struct Test {
  std::string key;
  bool pii = false;  // Of the field.
  bool exists = true;
  ValueSet among;  // Unless empty.
  ValueSet not_among;
  std::vector<Bound> bounds;
  std::optional<Pattern> pattern;
  std::optional<Trust> trust;       // At least.
  std::optional<Authority> source;  // At least.
};

class Condition {
 public:
  enum class Form { kTest, kAll, kAny, kNot };

  explicit Condition(Test test);
  // `kNot` has one part.
  Condition(Form form, std::vector<Condition> parts);

  bool holds(const Facts& facts) const;
  // Whether it holds on the word of verified facts from a user or an API alone. A test that names
  // a lower trust or source accepts what it names.
  bool confirmed(const Facts& facts) const;

  // The keys that it looks at, each once.
  const std::vector<std::string>& keys() const { return keys_; }
  // In words, for a message: "'order_status' is \"cancelled\"". Leaves out what a `pii` field is
  // compared with, and likewise for any of `facts` that is marked so.
  std::string describe(const Facts& facts = {}) const;

  Form form() const { return form_; }
  const Test& test() const { return *test_; }  // Of `kTest` only.
  const std::vector<Condition>& parts() const { return parts_; }

 private:
  // Three values, so that `not` can't turn a doubtful fact into a confirmation.
  enum class Truth { kFalse, kDoubtful, kTrue };
  enum class Doubt { kNothing, kWeakFacts };
  Truth evaluate(const Facts& facts, Doubt doubt) const;

  Form form_;
  std::shared_ptr<const Test> test_;
  std::vector<Condition> parts_;
  std::vector<std::string> keys_;
};

}  // namespace ctxvc::policy
