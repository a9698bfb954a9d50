#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Text normalisation ("folding"), which forgetting, search and the detectors share. Two texts fold
// to the same bytes if they differ only in letter case, Unicode form, width, accents, invisible
// characters, or their kind of space, dash, quotation mark or digit.
//
// Each character is folded independently, so a substring folds to a substring of the folded whole.
// Bytes that are not UTF-8 stay as they are.
namespace ctxvc::text {

struct Character {
  enum class Kind : uint8_t {
    kSpace,
    kInvisible,  // Such as a soft hyphen or a zero-width space.
    kAccent,
    kMark,  // Belongs to the letter before it, like an accent, but makes another letter of it.
    kLetter,
    kDigit,
    kUnspaced,  // A letter of a script that joins its words or particles, such as Chinese or
                // Korean.
    kSymbol,
    kOther,
  };

  char32_t code = 0;
  size_t bytes = 0;
  Kind kind = Kind::kOther;

  bool is_letter_or_digit() const { return kind == Kind::kLetter || kind == Kind::kDigit; }
  // Whether a reader sees it as a part of the character before it, or not at all.
  bool is_attached() const {
    return kind == Kind::kInvisible || kind == Kind::kAccent || kind == Kind::kMark;
  }
};

// The character that starts at `at`, and the one that ends there. Beyond the text, it has no bytes.
Character character_at(std::string_view text, size_t at);
Character character_before(std::string_view text, size_t at);

enum class Spacing : uint8_t {
  kSingle,  // Each run of white space becomes one space.
  kNone,
  kKeepAscii,  // ASCII stays as it is, in its spacing and its letter case too.
};

std::string fold(std::string_view text, Spacing spacing);

// A folded text that knows where each of its bytes came from.
class Folded {
 public:
  // `source` must outlive this.
  Folded(std::string_view source, Spacing spacing);

  std::string_view source() const { return source_; }
  const std::string& text() const { return text_; }
  // The source offset of the start of the character that produced the folded byte at `at`.
  size_t source_begin(size_t at) const { return origins_[at]; }
  // The source offset just past the character, with its accents, that produced the folded byte
  // before `end`.
  size_t source_end(size_t end) const;
  // Whether the folded bytes on both sides of `at` came from one character, as with ß or ﬁ.
  bool splits_character(size_t at) const {
    return at > 0 && at < origins_.size() && origins_[at] == origins_[at - 1];
  }

 private:
  std::string_view source_;
  std::vector<uint32_t> origins_;
  std::string text_;
};

// A hash of the text's accents, which tells apart texts that fold alike. Zero if it has none.
uint64_t accent_signature(std::string_view text);

// How many characters a reader sees, with a run of white space as one.
size_t visible_length(std::string_view text);

// Removes white space and invisible characters from both ends.
std::string_view trimmed(std::string_view text);

}  // namespace ctxvc::text
