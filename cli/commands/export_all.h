#pragma once

#include "cli/call.h"

namespace ctxvc::cli {

// `export` with --subject or --prefix.
Exit export_all(Call& call);

}  // namespace ctxvc::cli
