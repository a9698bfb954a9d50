#pragma once

#include "base/json_fields.h"
#include "messages/transcript/delivery.h"

namespace ctxvc::transcript {

// Reads one conversation from the export of a ChatGPT or Claude.ai account, and returns whether the
// record is one. Both keep edited and regenerated messages as a tree, which is replayed in the
// order of writing.
bool read_chat_export(const json::Fields& record, std::string fallback_name, uint64_t line,
                      Delivery& delivery);

}  // namespace ctxvc::transcript
