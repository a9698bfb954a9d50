#pragma once

#include <string>

#include "cli/call.h"

namespace ctxvc::cli {

// Stores a file in CONTEXT a part at a time. `path` may be "-".
Reply<wire::Attached> upload_attachment(Call& call, const std::string& path);

}  // namespace ctxvc::cli
