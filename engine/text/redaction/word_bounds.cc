#include "engine/text/redaction/word_bounds.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "engine/text/folding.h"

namespace ctxvc::privacy {
namespace {

using text::Character;

// A letter has a few accents at most. The limit keeps a run of thousands from taking long.
constexpr size_t kAttachedMax = 16;

// Moves `at` back over the letter or other visible character before it.
Character step_back(std::string_view text, size_t& at) {
  Character character;
  for (size_t steps = 0; steps < kAttachedMax; ++steps) {
    character = text::character_before(text, at);
    at -= character.bytes;
    if (!character.is_attached()) break;
  }
  return character;
}

Character next_visible(std::string_view text, size_t at) {
  Character character;
  for (size_t steps = 0; steps < kAttachedMax; ++steps, at += character.bytes) {
    character = text::character_at(text, at);
    if (character.kind != Character::Kind::kInvisible) break;
  }
  return character;
}

// False outside the text, which includes offsets that wrapped below its start.
bool has_digit_at(std::string_view text, size_t at) {
  return at < text.size() && absl::ascii_isdigit(text[at]);
}

// Whether the character at `at` is a decimal point, or a comma between thousands.
bool joins_digits(std::string_view text, size_t at) {
  if (!has_digit_at(text, at - 1) || !has_digit_at(text, at + 1)) return false;
  if (text[at] == '.') return true;
  // A comma after more than three digits separates the fields of a record.
  const bool follows_long_run =
      has_digit_at(text, at - 2) && has_digit_at(text, at - 3) && has_digit_at(text, at - 4);
  return text[at] == ',' && !follows_long_run && has_digit_at(text, at + 2) &&
         has_digit_at(text, at + 3) && !has_digit_at(text, at + 4);
}

// Arabic and Hebrew write "and", "to", "in" and the like as a letter or two before a word.
bool follows_particles(std::string_view text, size_t at) {
  constexpr std::u32string_view kParticles = U"وفبلكושהבלכמ";
  for (size_t count = 0; count <= 2; ++count) {
    const Character before = step_back(text, at);
    if (kParticles.find(before.code) == std::u32string_view::npos)
      return count > 0 && !before.is_letter_or_digit();
  }
  return false;
}

// Whether the span is part of a longer e-mail address, as ann@example.com is in jo.ann@example.com
// and in ann@example.com.au.
bool is_in_longer_address(std::string_view text, Span span) {
  constexpr size_t kAddressBytesMax = 320;
  const std::string_view own = text.substr(span.begin, span.end - span.begin);
  if (own.size() > kAddressBytesMax || own.find('@', 1) == std::string_view::npos) return false;
  const std::string_view before = text.substr(0, span.begin);
  const std::string_view after = text.substr(span.end);
  // A capital after a dot starts the next sentence.
  return (!before.empty() && std::string_view("._+-").find(before.back()) != before.npos &&
          text::character_before(before, before.size() - 1).is_letter_or_digit()) ||
         (after.size() >= 2 && (after[0] == '.' || after[0] == '-') &&
          absl::ascii_islower(after[1]));
}

}  // namespace

bool continues_word(std::string_view text, size_t at) {
  if (joins_digits(text, at) || joins_digits(text, at - 1)) return true;
  return next_visible(text, at).is_letter_or_digit() && step_back(text, at).is_letter_or_digit();
}

bool is_whole(std::string_view text, Span span) {
  return (!continues_word(text, span.begin) || follows_particles(text, span.begin)) &&
         !continues_word(text, span.end) && !is_in_longer_address(text, span);
}

}  // namespace ctxvc::privacy
