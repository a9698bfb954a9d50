#pragma once

#include <string>

#include "base/json_view.h"

namespace ctxvc::messages {

// What a message says, as JSON in one spelling: its speaker, text, attachments, calls and results.
//
// A client seldom sends a reply back as it got it. It drops null members and reasoning, moves cache
// marks, turns a text into a block, or writes a call's arguments again. None of that changes the
// essence.
std::string essence_of(json::View message);

// The id of a Responses item, or of the item that an `item_reference` stands for. May be empty.
std::string item_id_of(json::View message);
bool is_item_reference(json::View message);

// Whether a model wrote it. That includes the Responses API's calls, which have no role.
bool is_reply(json::View message);

// A reply as a person or a check reads it: its text, and a line for each call.
std::string reply_text(json::View message);

}  // namespace ctxvc::messages
