#include "engine/text/tokenizer/tokenizer.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "engine/text/tokenizer/merger.h"
#include "engine/text/tokenizer/splitter.h"
#include "engine/text/tokenizer/vocabulary.h"

namespace ctxvc::tokenizer {
namespace {

enum class End { kHead, kTail };

constexpr size_t kUsualTokenBytes = 5;
// A cut changes the tokens beside it, so a window reaches this far past the tokens that are wanted.
constexpr size_t kMarginTokens = 16;

size_t well_formed_bytes(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const bool is_ascii = static_cast<unsigned char>(text[size]) < 0x80;
    const size_t length = is_ascii ? 1 : utf8_length(text.substr(size));
    if (length == 0) break;
    size += length;
  }
  return size;
}

// The whole characters among the `bytes_max` bytes at one end.
std::string_view take(End end, std::string_view text, size_t bytes_max) {
  if (bytes_max >= text.size()) return text;
  if (end == End::kHead) return utf8_prefix(text, bytes_max);
  const size_t start = text.size() - bytes_max;
  const size_t character = utf8_prefix(text, start).size();
  if (character == start) return text.substr(start);
  return text.substr(std::max(start, character + utf8_length(text.substr(character))));
}

}  // namespace

class Tokenizer::Encoding {
 public:
  explicit Encoding(const std::string& path) : vocabulary_(path) {}

  TokenSizes encode(std::string_view text) const {
    TokenSizes sizes;
    sizes.reserve(text.size() / 3);
    Splitter splitter(pattern_);
    Merger merger(vocabulary_);
    while (!text.empty()) {
      // The splitter must never see a malformed byte.
      std::string_view rest = text.substr(0, well_formed_bytes(text));
      text.remove_prefix(rest.size());
      while (!rest.empty()) {
        const size_t piece_bytes = splitter.first_piece_bytes(rest);
        merger.append(rest.substr(0, piece_bytes), sizes);
        rest.remove_prefix(piece_bytes);
      }
      if (text.empty()) break;
      sizes.push_back(1);
      text.remove_prefix(1);
    }
    return sizes;
  }

  size_t bytes_within(End end, std::string_view text, size_t tokens_max) const {
    // No token is shorter than a byte.
    if (text.size() <= tokens_max) return text.size();

    const size_t window_tokens = tokens_max + kMarginTokens;
    std::string_view part;
    TokenSizes sizes;
    for (size_t bytes = window_tokens * kUsualTokenBytes;
         sizes.size() < window_tokens && part.size() < text.size(); bytes *= 2) {
      part = take(end, text, bytes);
      sizes = encode(part);
    }
    // A truncated text may split into different tokens, so count again after each cut.
    while (sizes.size() > tokens_max) {
      const auto first = end == End::kHead ? sizes.begin() : sizes.end() - tokens_max;
      part = take(end, part, std::accumulate(first, first + tokens_max, size_t{0}));
      sizes = encode(part);
    }
    return part.size();
  }

 private:
  Vocabulary vocabulary_;
  SplitPattern pattern_;
};

Tokenizer::Tokenizer(std::string vocabulary_path) : vocabulary_path_(std::move(vocabulary_path)) {}
Tokenizer::~Tokenizer() = default;

const Tokenizer::Encoding& Tokenizer::encoding() const {
  if (!is_loaded_) {
    const MutexLock lock(loading_);
    if (!encoding_) encoding_ = std::make_unique<Encoding>(vocabulary_path_);
    is_loaded_ = true;
  }
  return *encoding_;
}

size_t Tokenizer::count(std::string_view text) const { return encoding().encode(text).size(); }

size_t Tokenizer::head_within(std::string_view text, size_t tokens_max) const {
  return encoding().bytes_within(End::kHead, text, tokens_max);
}

size_t Tokenizer::tail_within(std::string_view text, size_t tokens_max) const {
  return encoding().bytes_within(End::kTail, text, tokens_max);
}

}  // namespace ctxvc::tokenizer
