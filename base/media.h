#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ctxvc::media {

// What a file is, going by its bytes.
struct Info {
  std::string type;    // A media type. Empty if the bytes are of no kind that we know.
  uint64_t size = 0;   // In bytes. This and the rest are zero where they are not known.
  uint32_t width = 0;  // In pixels.
  uint32_t height = 0;
  uint32_t pages = 0;
  bool is_broken = false;  // It starts as an image does, but its header or its end is wrong.
};

// How much of a file's start `type_of` looks at.
inline constexpr size_t kSignatureBytes = 16;

// The media type that a file's first bytes announce, or nothing.
std::string_view type_of(std::string_view start);

// Whether every file of this type is one that `type_of` knows.
bool must_have_signature(std::string_view type);

// How many pages of a PDF are declared in these bytes. Pages in compressed streams are not seen.
uint32_t count_pdf_pages(std::string_view bytes);

// The usual type of a file with this name or URL, or nothing.
std::string_view type_by_extension(std::string_view name);

inline bool is_text(std::string_view type) {
  return type.starts_with("text/") || type == "application/json";
}

}  // namespace ctxvc::media
