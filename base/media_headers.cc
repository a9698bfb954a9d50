#include "base/media_headers.h"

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

Info inspect(std::string_view bytes) {
  Info info{.type = std::string(type_of(bytes)), .size = bytes.size()};
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  int width = 0;
  int height = 0;
  if (info.type == "image/webp") {
    info.is_broken = WebPGetInfo(data, bytes.size(), &width, &height) == 0;
  } else if (info.type == "image/png" || info.type == "image/jpeg" || info.type == "image/gif") {
    const auto size = static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX));
    info.is_broken = stbi_info_from_memory(data, size, &width, &height, nullptr) == 0 ||
                     width <= 0 || height <= 0;
  } else if (info.type == "application/pdf") {
    info.pages = count_pdf_pages(bytes);
  }
  info.width = info.is_broken ? 0 : width;
  info.height = info.is_broken ? 0 : height;
  return info;
}

}  // namespace ctxvc::media
