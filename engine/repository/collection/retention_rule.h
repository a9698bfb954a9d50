#pragma once

#include <string>

#include "base/time.h"

namespace ctxvc {

// Of the rules that cover a context, the one with the longest prefix alone applies, so a rule
// with neither age exempts. Zero stands for never.
struct RetentionRule {
  std::string prefix;
  Duration drop_idle{};
  Duration trim_after{};
};

}  // namespace ctxvc
