#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/media.h"
#include "engine/repository/history/base64_spelling.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

// Reading a context's attachments. They are written by attaching.h.

inline constexpr size_t kChunkBytesMax = size_t{256} << 10;
inline constexpr size_t kChunksMax = 4096;

// An attachment that has not been forgotten.
struct StoredAttachment {
  AttachmentId id;
  AttachmentPtr values;
  media::Info info;
  std::string name;
  std::string sha256;  // Of its bytes, in hexadecimal.
};

// Takes an id with or without its scheme. Empty unless it has the form of one.
std::optional<AttachmentId> parse_attachment_id(std::string_view text);
// The id with its scheme, as callers write it.
std::string reference_to(const AttachmentId& id);

// What stands in a stored message for the attachment's base64.
std::string placeholder_for(const AttachmentId& id, Base64Spelling spelling);

// The JSON of an attachment's description.
std::string describe_attachment(const media::Info& info, const Digest& sha256);

// Empty if it has been forgotten.
std::optional<StoredAttachment> load_attachment(Context& context, const AttachmentId& id,
                                                AttachmentPtr values);

// Every attachment that a saved commit has added, including forgotten ones. The first call reads
// all of the context's commits.
const std::map<AttachmentId, AttachmentPtr>& all_attachments(Context& context);
// Null if no saved commit has added one with this id.
AttachmentPtr attachment_values(Context& context, const AttachmentId& id);
// Empty if there is none, or if it has been forgotten.
std::optional<StoredAttachment> find_attachment(Context& context, std::string_view id);

std::string read_whole(Context& context, const StoredAttachment& attachment);

// Visits each place in a message's JSON that refers to an attachment: a reference as a whole
// string, or a placeholder at the end of one.
struct AttachmentUse {
  AttachmentId id;
  bool is_placeholder;
  size_t offset;
  size_t size;
  Base64Spelling spelling;
};
void for_each_attachment_use(std::string_view json,
                             const std::function<void(const AttachmentUse&)>& visit);

// JSON with the base64 that each placeholder stands for, or with the marker of forgotten text.
std::string with_base64(Context& context, std::string json);
// A stored message as its caller sent it.
ValuePtr as_it_came(Context& context, ValuePtr message);

}  // namespace ctxvc
