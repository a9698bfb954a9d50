#pragma once

#include <functional>
#include <string>

#include "cli/call.h"

namespace ctxvc::cli {

using WriteBytes = std::function<void(std::string_view)>;

// Writes what `produce` gives to the command's FILE, or to standard output for "-", and reports it.
// The file appears only once it is complete, and replaces another only with --force. `what` names
// the bytes in an error, as in "a bundle".
Exit save_to_file(Call& call, std::string_view what,
                  const std::function<void(const WriteBytes&)>& produce);

}  // namespace ctxvc::cli
