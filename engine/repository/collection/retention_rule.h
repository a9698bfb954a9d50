#pragma once

#include <string>

#include "base/time.h"

namespace ctxvc {

// Of the rules that cover a context, only the one with the longest prefix applies. An age of zero
// means never, so a rule with neither age exempts its contexts.
struct RetentionRule {
  std::string prefix;
  Duration drop_idle{};
  Duration trim_after{};
};

}  // namespace ctxvc
