#pragma once

#include <string>

namespace ctxvc {

// `ctxvcd --repair`: repairs the store in a data folder that no daemon is using, and prints what
// was lost. Throws `Error`, having changed nothing, if it can't.
void run_repair(const std::string& data);

}  // namespace ctxvc
