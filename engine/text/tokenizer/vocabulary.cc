#include "engine/text/tokenizer/vocabulary.h"

#include <absl/strings/escaping.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/crypto.h"
#include "base/error.h"

namespace ctxvc::tokenizer {
namespace {

// cmake/vocabulary.cmake pins the file. These sizes are those of that one file.
constexpr std::string_view kFileSha256 = CTXVC_VOCABULARY_SHA256;
constexpr size_t kFileBytes = 3'613'922;
constexpr size_t kTokenBytesMax = 128;
constexpr int kRankBits = 18;
constexpr int kSlotBits = 19;

constexpr uint32_t kRankMask = (1U << kRankBits) - 1;
constexpr uint32_t kSlotMask = (1U << kSlotBits) - 1;
constexpr uint32_t kEmptySlot = UINT32_MAX;

std::string read_pinned(const std::string& path) {
  constexpr std::string_view kCure =
      "copy share/ctxvc/o200k_base.tiktoken there from a build folder (./dev build fetches it), "
      "or give its path as `vocabulary` in the daemon's configuration";
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    const char* reason = std::strerror(errno);
    fail(ErrorCode::kFailed, "can't read the token vocabulary '{}': {}; {}", path, reason, kCure);
  }
  // The extra byte makes a longer file fail the hash check.
  std::string text(kFileBytes + 1, '\0');
  text.resize(file.read(text.data(), text.size()).gcount());
  if (sha256({text}).hex() != kFileSha256) {
    fail(ErrorCode::kFailed, "the token vocabulary '{}' does not have the SHA-256 {}; {}", path,
         kFileSha256, kCure);
  }
  return text;
}

template <typename Word>
uint64_t word_at(std::string_view bytes, size_t at) {
  Word word = 0;
  std::memcpy(&word, bytes.data() + at, sizeof(word));
  return word;
}

// Reads only the ends of a long string. The table never changes, so no text can lengthen a probe.
uint64_t hash_of(std::string_view bytes) {
  constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
  const size_t size = bytes.size();
  uint64_t sample = 0;
  if (size >= 8) {
    sample = word_at<uint64_t>(bytes, 0) * kGolden + word_at<uint64_t>(bytes, size - 8);
  } else if (size >= 4) {
    sample = word_at<uint32_t>(bytes, 0) << 32 | word_at<uint32_t>(bytes, size - 4);
  } else {
    sample = word_at<uint8_t>(bytes, 0) << 24 | word_at<uint8_t>(bytes, size / 2) << 16 |
             word_at<uint8_t>(bytes, size - 1) << 8;
  }
  return ((sample ^ sample >> 29) + size) * kGolden;
}

uint32_t home_of(uint64_t hash) { return hash >> (64 - kSlotBits); }
uint32_t tag_of(uint64_t hash) { return static_cast<uint32_t>(hash >> 13) & ~kRankMask; }

}  // namespace

Vocabulary::Vocabulary(const std::string& path) : starts_{0}, slots_(kSlotMask + 1, kEmptySlot) {
  const std::string text = read_pinned(path);
  // Each line is a token in base 64, a space and its rank. The ranks count up from 0.
  std::string token;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
    absl::Base64Unescape({rest.data(), rest.find(' ')}, &token);
    add(token);
  }
  bytes_.shrink_to_fit();
  starts_.shrink_to_fit();
}

void Vocabulary::add(std::string_view token) {
  const uint64_t hash = hash_of(token);
  uint32_t at = home_of(hash);
  while (slots_[at] != kEmptySlot) at = (at + 1) & kSlotMask;
  slots_[at] = tag_of(hash) | static_cast<Rank>(starts_.size() - 1);
  bytes_ += token;
  starts_.push_back(bytes_.size());
}

Rank Vocabulary::rank_of(std::string_view bytes) const {
  if (bytes.size() > kTokenBytesMax) return kNoRank;
  const uint64_t hash = hash_of(bytes);
  for (uint32_t at = home_of(hash); slots_[at] != kEmptySlot; at = (at + 1) & kSlotMask) {
    if ((slots_[at] & ~kRankMask) != tag_of(hash)) continue;
    const Rank rank = slots_[at] & kRankMask;
    const std::string_view token(&bytes_[starts_[rank]], starts_[rank + 1] - starts_[rank]);
    if (token == bytes) return rank;
  }
  return kNoRank;
}

}  // namespace ctxvc::tokenizer
