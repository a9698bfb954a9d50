#pragma once

#include "engine/context/policy/judge.h"
#include "tests/support/all_sections.h"
#include "tests/support/files.h"

namespace ctxvc::policy {

struct Given {
  std::string key;
  std::string json;  // Empty to remove the key.
  Authority authority = Authority::kApi;
  Trust trust = Trust::kVerified;
  bool pii = false;
};

// Some live facts, all observed at the start of time.
class World {
 public:
  World(std::initializer_list<Given> facts = {}) { apply(facts); }

  void apply(const std::vector<Given>& facts) {
    for (const Given& fact : facts) facts_[fact.key] = fact;
  }

  Facts facts() const {
    return [this](const std::string& key) -> std::optional<LiveFact> {
      const auto found = facts_.find(key);
      if (found == facts_.end() || found->second.json.empty()) return std::nullopt;
      const Given& fact = found->second;
      return LiveFact{json::View(fact.json), fact.authority, fact.trust, Time(), fact.pii};
    };
  }

 private:
  std::map<std::string, Given> facts_;
};

inline Policy policy_of(std::string_view yaml) {
  return *testing::all_sections().parse(yaml, "p.yaml");
}

// The example's policy, without the modules' sections, which come last.
inline Policy example() {
  const std::string yaml =
      testing::read_file(CTXVC_SOURCE_DIR "/examples/returns-desk.policy.yaml");
  return policy_of(yaml.substr(0, yaml.find("\nanchors:")));
}

}  // namespace ctxvc::policy
