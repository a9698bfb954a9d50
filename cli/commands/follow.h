#pragma once

#include <string>
#include <vector>

#include "cli/call.h"

namespace ctxvc::cli {

// `import --follow`. It returns only if nobody reads its output any more.
Exit follow(Call& call, const std::vector<std::string>& paths);

}  // namespace ctxvc::cli
