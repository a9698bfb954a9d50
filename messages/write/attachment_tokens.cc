#include <algorithm>
#include <cmath>

#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

// For an image whose size we can't see, and for a file that a provider holds.
constexpr size_t kUnseenTokens = 1600;

struct Size {
  double width;
  double height;

  Size scaled_down_by(double factor) const {
    return factor < 1 ? Size{width * factor, height * factor} : *this;
  }
  Size within(double side) const { return scaled_down_by(side / std::max(width, height)); }
  size_t tiles(double side) const {
    return static_cast<size_t>(std::ceil(width / side) * std::ceil(height / side));
  }
};

Size size_of(const Attachment& image) {
  return {static_cast<double>(image.info.width), static_cast<double>(image.info.height)};
}

// Sound costs about 32 tokens a second, and a second of MP3 takes about 16 kB. A PDF whose pages
// can't be counted is taken to have one for each 50 kB.
size_t file_tokens(const Attachment& file, size_t tokens_per_page) {
  if (file.info.size == 0) return kUnseenTokens;
  if (!file.is_pdf()) return 1 + file.info.size / (file.info.type == "audio/wav" ? 1000 : 500);
  return tokens_per_page * (file.info.pages > 0 ? file.info.pages : 1 + file.info.size / 50'000);
}

}  // namespace

size_t anthropic_tokens(const Attachment& attachment) {
  constexpr size_t kImageTokensMax = 4784;
  if (!attachment.is_image()) return file_tokens(attachment, 2000);
  if (attachment.info.width == 0) return kUnseenTokens;
  return std::min(size_of(attachment).within(2576).tiles(28), kImageTokensMax);
}

// Older models count tiles of 512 pixels, and newer ones patches of 32. This takes the greater.
size_t openai_tokens(const Attachment& attachment) {
  constexpr size_t kBaseTokens = 85;
  constexpr size_t kTileTokens = 170;
  if (!attachment.is_image()) return file_tokens(attachment, 1500);
  if (attachment.detail == "low") return kBaseTokens;
  if (attachment.info.width == 0) return kUnseenTokens;
  const Size fitted = size_of(attachment).within(2048);
  const Size tiled = fitted.scaled_down_by(768 / std::min(fitted.width, fitted.height));
  const size_t patches = attachment.detail == "original"
                             ? std::min<size_t>(size_of(attachment).tiles(32), 10'000)
                             : std::min<size_t>(fitted.tiles(32), 2500);
  return std::max(kBaseTokens + kTileTokens * tiled.tiles(512), patches);
}

// Gemini 3 scales every image to the same cost.
size_t gemini_tokens(const Attachment& attachment) {
  return attachment.is_image() ? 1120 : file_tokens(attachment, 560);
}

}  // namespace ctxvc::messages
