#include "engine/modules/rollouts/rules.h"

#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {

void read_breaker(Reader& reader, const yaml::Node& section) {
  section.allow_keys({"red_percent", "for", "min_samples", "min_contexts", "minimal"});
  Breaker breaker{.minimal = optional_text(section, "minimal")};
  if (const yaml::Node* node = section.find("red_percent")) {
    breaker.red_percent = node->number();
    if (!(breaker.red_percent >= 0 && breaker.red_percent < 100))
      node->refuse("must be at least 0, and under 100");
  }
  if (const yaml::Node* node = section.find("for")) {
    breaker.span = read_positive_duration(*node);
    if (breaker.span < std::chrono::seconds(1) || breaker.span > std::chrono::hours(24))
      node->refuse("must be from 1s to 1d");
  }
  if (const yaml::Node* node = section.find("min_samples")) {
    breaker.min_samples = node->count();
    if (breaker.min_samples == 0) node->refuse("must be at least 1");
  }
  if (const yaml::Node* node = section.find("min_contexts")) {
    breaker.min_contexts = node->count();
    if (breaker.min_contexts == 0 || breaker.min_contexts > Breaker::kContextsMax)
      node->refuse("must be from 1 to " + std::to_string(Breaker::kContextsMax));
  }
  reader.policy.sections.put(std::move(breaker));
}

}  // namespace ctxvc::policy
