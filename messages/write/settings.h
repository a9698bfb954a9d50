#pragma once

#include "base/json_view.h"
#include "messages/write/tools.h"

namespace ctxvc::messages {

// The members of a request other than its messages and tools, such as `model` and `temperature`.
//
// Settings whose members show them to be in `format` come back as they are. Otherwise those that
// have an equal there are converted. The others are dropped with a warning if the settings are
// plainly another format's, and are kept if not.
Converted write_settings(json::View settings, Format format);

}  // namespace ctxvc::messages
