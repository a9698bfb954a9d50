#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/mutex.h"

namespace ctxvc::tokenizer {

// Measures text in tokens of the o200k_base encoding, in time about linear in its size. Strings
// such as "<|endoftext|>" are plain text. Text should be UTF-8; a byte that is not counts as one
// token. Thread-safe.
//
// The first measurement loads the vocabulary. It throws kFailed if the file is missing or is not
// the pinned one, and the next one tries again.
class Tokenizer {
 public:
  explicit Tokenizer(std::string vocabulary_path);
  ~Tokenizer();

  size_t count(std::string_view text) const;

  // The size in bytes of a prefix (head) or suffix (tail) of `text` that has at most `tokens_max`
  // tokens on its own and splits no character. It is all of `text` if that fits, and otherwise
  // within a few tokens of the limit. The cost is proportional to the result, not to `text`.
  size_t head_within(std::string_view text, size_t tokens_max) const;
  size_t tail_within(std::string_view text, size_t tokens_max) const;

  bool is_loaded() const { return is_loaded_; }

 private:
  class Encoding;
  const Encoding& encoding() const;

  const std::string vocabulary_path_;
  mutable Mutex loading_;
  mutable std::unique_ptr<const Encoding> encoding_;
  mutable std::atomic<bool> is_loaded_ = false;
};

}  // namespace ctxvc::tokenizer
