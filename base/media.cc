#include "base/media.h"

#include <algorithm>

#include "base/text.h"

namespace ctxvc::media {
namespace {

using namespace std::string_view_literals;

struct Kind {
  std::string_view type;
  std::string_view extension;
  std::string_view signature;  // A `?` stands for any byte.
};

constexpr Kind kKinds[] = {{"image/png", ".png", "\x89PNG\r\n\x1A\n"},
                           {"image/jpeg", ".jpg", "\xFF\xD8\xFF"},
                           {"image/jpeg", ".jpeg"},
                           {"image/gif", ".gif", "GIF8?a"},
                           {"image/webp", ".webp", "RIFF????WEBP"},
                           {"image/heic", ".heic", "????ftypheic"},
                           {"image/avif", ".avif", "????ftypavif"},
                           {"application/pdf", ".pdf", "%PDF-"},
                           {"audio/wav", ".wav", "RIFF????WAVE"},
                           {"audio/mpeg", ".mp3", "ID3??\0"sv},
                           {"audio/mpeg", ".mp3", "\xFF\xFB"},
                           {"audio/mpeg", ".mp3", "\xFF\xF3"},
                           {"audio/ogg", ".ogg", "OggS\0"sv},
                           {"audio/flac", ".flac", "fLaC"},
                           {"audio/mp4", ".m4a", "????ftypM4A "},
                           {"video/quicktime", ".mov", "????ftypqt  "},
                           {"video/mp4", ".mp4", "\0\0??ftyp"sv},
                           {"video/webm", ".webm", "\x1A\x45\xDF\xA3"},
                           {"image/bmp", ".bmp"},
                           {"image/tiff", ".tiff"},
                           {"image/svg+xml", ".svg"},
                           {"text/plain", ".txt"},
                           {"text/markdown", ".md"},
                           {"text/csv", ".csv"},
                           {"text/html", ".html"},
                           {"application/json", ".json"}};

}  // namespace

std::string_view type_of(std::string_view start) {
  const auto agree = [](char wanted, char given) { return wanted == '?' || wanted == given; };
  for (const Kind& kind : kKinds) {
    if (!kind.signature.empty() &&
        std::ranges::equal(kind.signature, start.substr(0, kind.signature.size()), agree)) {
      return kind.type;
    }
  }
  return {};
}

bool must_have_signature(std::string_view type) {
  return is_among(type, {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"});
}

std::string_view type_by_extension(std::string_view name) {
  const std::string path = ascii_lower(name.substr(0, name.find('?')));
  for (const Kind& kind : kKinds) {
    if (path.ends_with(kind.extension)) return kind.type;
  }
  return {};
}

uint32_t count_pdf_pages(std::string_view bytes) {
  uint32_t pages = 0;
  for (const std::string_view mark : {"/Type /Page", "/Type/Page"}) {
    for (size_t at = 0; (at = bytes.find(mark, at)) != bytes.npos;) {
      at += mark.size();
      if (!bytes.substr(at).starts_with('s')) ++pages;
    }
  }
  return pages;
}

}  // namespace ctxvc::media
