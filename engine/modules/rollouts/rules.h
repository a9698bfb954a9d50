#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "engine/context/policy/parse/parse.h"

namespace ctxvc::policy {

// A policy's `breaker` section, which says when red validations are too many. The defaults apply to
// a canary whose policy has no such section.
struct Breaker {
  static constexpr uint64_t kContextsMax = 64;

  double red_percent = 5;
  Duration span = std::chrono::minutes(5);
  uint64_t min_samples = 20;
  uint64_t min_contexts = 3;
  std::string minimal;  // Served in place of the facts, unless empty.
};

void read_breaker(Reader& reader, const yaml::Node& section);

}  // namespace ctxvc::policy
