#pragma once

#include <string>

#include "base/json_fields.h"
#include "messages/transcript/delivery.h"
#include "messages/transcript/splitter.h"

namespace ctxvc::transcript {

// Records that each hold a whole conversation as a list, such as a request to a provider.

// An id, which may be a string or a number. Empty if it is neither.
std::string id_text(json::View id);

// The record's messages. Absent if it has no such list.
json::View message_list(const json::Fields& record);

// `item` is such a record, or is itself the list.
void read_record(const Item& item, const json::Fields& record, std::string name,
                 Delivery& delivery);

void skip_non_object(json::View value, uint64_t line, Delivery& delivery);

}  // namespace ctxvc::transcript
