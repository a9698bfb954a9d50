#pragma once

#include <optional>
#include <string>

#include "base/media.h"
#include "messages/format.h"

namespace ctxvc::messages {

// A stored attachment has an id of 32 hexadecimal digits. A caller refers to one by this scheme and
// the id, wherever a message may have a URL or base64.
inline constexpr std::string_view kAttachmentScheme = "ctxvc:";
// In a stored message, this and an id stand where the caller sent that attachment's base64. A
// note of how it was spelled may follow.
inline constexpr std::string_view kBase64Placeholder = "ctxvc-base64:";
inline constexpr size_t kAttachmentIdSize = 32;

// An image, a document or a recording in a message.
struct Attachment {
  enum class Source : uint8_t { kBase64, kStored, kUrl, kProvidersFile };

  Source source = Source::kBase64;
  std::string data;  // The base64, the id of a stored attachment, the URL, or the provider's id.
  std::string name;
  std::string detail;  // OpenAI's.
  // The reader fills in only the type that the message states, which may be as vague as "image/*".
  media::Info info;

  // The other members of its block, as a JSON object, and the format that understands them.
  std::string extra;
  std::optional<Format> origin;

  bool is_image() const { return info.type.starts_with("image/"); }
  bool is_audio() const { return info.type.starts_with("audio/"); }
  bool is_pdf() const { return info.type == "application/pdf"; }
  bool has_bytes() const { return source == Source::kBase64 || source == Source::kStored; }
  bool is_on_the_web() const {
    return source == Source::kUrl && (data.starts_with("https://") || data.starts_with("http://"));
  }

  // For a stored attachment, its placeholder.
  std::string base64() const;
  // A `data:` URL if it has bytes.
  std::string url() const;
  size_t base64_size() const { return has_bytes() ? (info.size + 2) / 3 * 4 : 0; }

  // "an image", "audio", "a video" or "a file".
  std::string_view noun() const;
  // Tells it from others in a warning: its name, URL or id, or else its type and size.
  std::string label() const;
};

}  // namespace ctxvc::messages
