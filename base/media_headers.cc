#include "base/media_headers.h"

#include "base/text.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_STDIO
#define STBI_ONLY_GIF
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb/stb_image.h>
#include <webp/decode.h>

#include <algorithm>
#include <climits>

namespace ctxvc::media {

namespace {

// Whether the file ends in the middle of an image's pixels.
bool is_cut_short(std::string_view type, std::string_view bytes) {
  if (type == "image/jpeg") {
    const size_t scan = bytes.find({"\xFF\xDA\0", 3});
    return scan != bytes.npos && bytes.find("\xFF\xD9", scan) == bytes.npos;
  }
  if (type != "image/png" || bytes.rfind("IEND") != bytes.npos) return false;
  const size_t name = bytes.rfind("IDAT");
  if (name == bytes.npos) return false;
  // A chunk's length comes before its name.
  size_t length = 0;
  for (const char byte : bytes.substr(name - 4, 4))
    length = length << 8 | static_cast<uint8_t>(byte);
  return name + 4 + length > bytes.size();
}

}  // namespace

Info inspect(std::string_view bytes, std::string_view stated_type) {
  Info info{.type = std::string(type_of(bytes)), .size = bytes.size()};
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  int width = 0;
  int height = 0;
  if (info.type == "image/webp") {
    info.is_broken = WebPGetInfo(data, bytes.size(), &width, &height) == 0;
  } else if (info.type == "image/png" || info.type == "image/jpeg" || info.type == "image/gif") {
    const auto size = static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX));
    info.is_broken = stbi_info_from_memory(data, size, &width, &height, nullptr) == 0 ||
                     width <= 0 || height <= 0 || is_cut_short(info.type, bytes);
  } else if (info.type == "application/pdf") {
    info.pages = count_pdf_pages(bytes);
  } else if (info.type.empty()) {
    info.type = stated_type;
    info.is_broken = must_have_signature(stated_type) || stated_type == "image/*" ||
                     (is_text(stated_type) && !is_utf8(bytes));
  }
  info.width = info.is_broken ? 0 : width;
  info.height = info.is_broken ? 0 : height;
  return info;
}

}  // namespace ctxvc::media
