#include "messages/attachment.h"

#include <fmt/core.h>

#include "base/text.h"

namespace ctxvc::messages {

std::string Attachment::base64() const {
  return source == Source::kStored ? std::string(kBase64Placeholder) + data : data;
}

std::string Attachment::url() const {
  return has_bytes() ? fmt::format("data:{};base64,{}", info.type, base64()) : data;
}

std::string_view Attachment::noun() const {
  if (is_image()) return "an image";
  if (is_audio()) return "audio";
  return info.type.starts_with("video/") ? "a video" : "a file";
}

std::string Attachment::label() const {
  if (!name.empty()) return in_quotes(name);
  if (source == Source::kStored) return std::string(kAttachmentScheme) + data;
  if (source != Source::kBase64) return in_quotes(data);
  return fmt::format("{} ({}, {} bytes)", noun(), in_quotes(info.type), info.size);
}

}  // namespace ctxvc::messages
