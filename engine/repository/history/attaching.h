#pragma once

#include <span>
#include <string>

#include "engine/repository/history/attachments.h"
#include "engine/repository/history/draft.h"

namespace ctxvc {

// Adding attachments to a context. A state holds each attachment that its messages or facts use,
// and those that were uploaded to it. Equal bytes are stored once.

// Returns a message as it is to be stored: each file that it holds as base64 has become an
// attachment of the draft, and has left a placeholder. Throws kInvalid if it has a placeholder of
// its own. `what` names the message to the user.
std::string with_placeholders(Draft& draft, std::string message, std::string_view what);

// Adds the attachments that the draft's new messages and facts use, and removes those that only
// the messages which it has taken out used.
void settle_attachments(Draft& draft);

[[noreturn]] void refuse_oversized_attachment();

// Adds one part of an upload to the context's batch, and appends its chunks to `chunks`. No commit
// refers to them yet, so `gc` takes those of an upload that is abandoned.
void add_upload_part(Context& context, std::string_view bytes, std::vector<ValueId>& chunks);

struct Upload {
  std::span<const ValueId> chunks;  // Already saved.
  std::string_view last_part;
  std::string_view name;
  std::string_view stated_type;  // Used only if the bytes don't tell.
};

// Makes an attachment of the draft from an upload, unless the context has those bytes already.
// Throws kInvalid if they are empty, too many, a broken image, or of no type that can be told.
AttachmentId finish_upload(Draft& draft, const Upload& upload);

// Adds to the context's batch the removal of the chunks that no attachment has.
void discard_unused(Context& context, std::span<const ValueId> chunks);

}  // namespace ctxvc
