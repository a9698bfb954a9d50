#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fields.h"
#include "messages/parts.h"

namespace ctxvc::messages {

// What the readers in this folder share. The way in is `read_parts`, in message.h.

using PartList = std::vector<Part>;

// A string's text, or any other value's JSON.
std::string text_of(json::View value);

// Empty unless the block holds or names a file.
std::optional<Attachment> read_attachment(json::View block);

Part unread_part(json::View value, Speaker speaker);
Part opaque_part(json::View block, std::string type, Format origin, Speaker speaker);
Part attachment_part(Attachment attachment, Speaker speaker);

// Reads a result's content, which may be a text, a list of blocks, or the tool's own data.
void read_result_content(json::View content, Part& result);
// Takes a signature from the options in which the AI SDK keeps each provider's fields.
void read_provider_options(json::View options, Part& part);

// The format that these blocks could only have come in, if there is one.
std::optional<Format> format_of_blocks(json::View content);
// The content of a chat message: a text, or blocks of OpenAI, Anthropic, the AI SDK, Bedrock or
// LangChain. `format` is the one that the message is known to be in.
void read_blocks(json::View content, Speaker speaker, std::optional<Format> format, PartList& out);
// A call in OpenAI's or LangChain's `tool_calls`.
Part read_listed_call(json::View call);

// Gemini's `parts`. It also takes one part or a bare text, as Gemini CLI writes them.
void read_gemini_parts(json::View parts, Speaker speaker, PartList& out);
PartList read_gemini_cli_reply(const json::Fields& message);

// The `parts` of the AI SDK's UI messages and of OpenCode's, in which a call holds its own result.
void read_ui_parts(json::View parts, Speaker speaker, PartList& out);
// AI SDK 4's `toolInvocations`.
void read_tool_invocations(json::View invocations, PartList& out);

// An item of the Responses API that is not a message. Empty if this is not one.
std::optional<Part> read_responses_item(json::View item);

}  // namespace ctxvc::messages
