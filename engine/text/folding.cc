#include "engine/text/folding.h"

#include <absl/strings/ascii.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utf8.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/text/simd/ascii.h"

namespace ctxvc::text {
namespace {

using Kind = Character::Kind;

bool is_ascii(char byte) { return (byte & 0x80) == 0; }

// The main block of Han has only letters with no other case or form, so ICU need not be asked.
bool is_common_han(char32_t code) { return code >= 0x4E00 && code <= 0x9FFF; }

Kind kind_of_ascii(char byte) {
  if (absl::ascii_isalpha(byte)) return Kind::kLetter;
  if (absl::ascii_isdigit(byte)) return Kind::kDigit;
  return absl::ascii_isspace(byte) ? Kind::kSpace : Kind::kOther;
}

Kind kind_of(UChar32 code) {
  if (is_common_han(code)) return Kind::kUnspaced;
  // Japanese separates names with a middle dot, and Arabic stretches a word with a tatweel.
  if (u_isUWhiteSpace(code) || code == U'・') return Kind::kSpace;
  if (code == 0x640) return Kind::kInvisible;
  if (u_hasBinaryProperty(code, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) return Kind::kInvisible;
  // Kana's voicing marks, and the vowels and finals of a Korean syllable that is spelled in parts.
  if (code == 0x3099 || code == 0x309A || code == 0xFF9E || code == 0xFF9F ||
      (code >= 0x1161 && code <= 0x11FF)) {
    return Kind::kMark;
  }
  const uint32_t category = U_GET_GC_MASK(code);
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(code, &status);
  if ((category & U_GC_M_MASK) != 0) {
    // In other scripts, such as Devanagari and Thai, these are vowels that nobody leaves out.
    const bool is_optional =
        script == USCRIPT_INHERITED || script == USCRIPT_HEBREW || script == USCRIPT_ARABIC;
    return is_optional ? Kind::kAccent : Kind::kMark;
  }
  if ((category & U_GC_ND_MASK) != 0) return Kind::kDigit;
  if ((category & (U_GC_L_MASK | U_GC_NL_MASK)) == 0) {
    return (category & (U_GC_SO_MASK | U_GC_NO_MASK)) != 0 ? Kind::kSymbol : Kind::kOther;
  }
  if (code == U'ʼ') return Kind::kOther;  // An apostrophe, though Unicode calls it a letter.
  const bool is_unspaced = uscript_breaksBetweenLetters(script) || script == USCRIPT_HANGUL ||
                           code == U'ー' || code == U'ｰ';
  return is_unspaced ? Kind::kUnspaced : Kind::kLetter;
}

const icu::Normalizer2& case_and_form_folder() {
  static const icu::Normalizer2* const kFolder = [] {
    UErrorCode status = U_ZERO_ERROR;
    const auto* found = icu::Normalizer2::getInstance(nullptr, "nfkc_cf", UNORM2_DECOMPOSE, status);
    if (U_FAILURE(status)) fail(ErrorCode::kFailed, "ICU's data is missing; install it again");
    return found;
  }();
  return *kFolder;
}

// The ASCII equivalent of a quotation mark, dash or digit, or zero.
char plain_sign(UChar32 code) {
  const auto is_among = [&](std::u32string_view codes) { return codes.find(code) != codes.npos; };
  if (is_among(U"‘’‚‛′´ʼ")) return '\'';
  if (is_among(U"“”„‟")) return '"';
  if (code == U'−' || u_charType(code) == U_DASH_PUNCTUATION) return '-';
  return u_isdigit(code) ? static_cast<char>('0' + u_charDigitValue(code)) : '\0';
}

// The ASCII spelling of a lower-case letter, such as ø, whose accent Unicode doesn't decompose.
std::string_view plain_letter(UChar32 code) {
  constexpr std::pair<char32_t, std::string_view> kLetters[] = {
      {U'æ', "ae"}, {U'ð', "d"}, {U'ø', "o"},  {U'đ', "d"},
      {U'ħ', "h"},  {U'ł', "l"}, {U'œ', "oe"}, {U'ŧ', "t"}};
  for (const auto& [letter, plain] : kLetters) {
    if (letter == static_cast<char32_t>(code)) return plain;
  }
  return {};
}

// Folds `source`. After each character it calls `on_folded(place in source, folded so far)`, and
// for each accent that it drops `on_accent(accent, folded before it)`.
template <typename OnFolded, typename OnAccent>
std::string fold_with(std::string_view source, Spacing spacing, OnFolded on_folded,
                      OnAccent on_accent) {
  std::string out;
  out.reserve(source.size());
  const auto add_space = [&] {
    if (spacing == Spacing::kKeepAscii || (spacing == Spacing::kSingle && !out.ends_with(' ')))
      out += ' ';
  };
  const auto add_part = [&](UChar32 part) {
    if (const char sign = plain_sign(part)) return out.push_back(sign);
    // Turkish pairs I with ı, and İ with i.
    if (part == U'ı') return out.push_back('i');
    const Kind kind = kind_of(part);
    if (kind == Kind::kSpace) return add_space();
    if (kind == Kind::kInvisible) return;
    const std::string_view plain = plain_letter(part);
    if (kind != Kind::kAccent && plain.empty()) return append_utf8(out, part);
    on_accent(part, out);
    out += plain;
  };

  icu::UnicodeString parts;
  for (size_t at = 0; at < source.size();) {
    const size_t begin = at;
    if (const char byte = source[at]; is_ascii(byte)) {
      ++at;
      if (spacing == Spacing::kKeepAscii) {
        out += byte;
      } else if (absl::ascii_isspace(byte)) {
        add_space();
      } else {
        out += absl::ascii_tolower(byte);
      }
    } else {
      const size_t length = utf8_length(source.substr(at));
      UChar32 code = 0;
      if (length == 0) ++at;
      if (length > 0) U8_NEXT_UNSAFE(source, at, code);
      if (length == 0 || is_common_han(code)) {
        out.append(source, begin, at - begin);
      } else if (plain_sign(code) != '\0' ||
                 !case_and_form_folder().getDecomposition(code, parts)) {
        add_part(code);
      } else {
        for (int32_t i = 0; i < parts.length(); i = parts.moveIndex32(i, 1)) {
          add_part(parts.char32At(i));
        }
      }
    }
    on_folded(begin, out);
  }
  return out;
}

constexpr auto kIgnore = [](auto, const std::string&) {};

}  // namespace

Character character_at(std::string_view text, size_t at) {
  if (at >= text.size()) return {};
  if (is_ascii(text[at])) return {static_cast<char32_t>(text[at]), 1, kind_of_ascii(text[at])};
  const size_t length = utf8_length(text.substr(at));
  if (length == 0) return {U'\uFFFD', 1};
  UChar32 code = 0;
  U8_NEXT_UNSAFE(text, at, code);
  return {static_cast<char32_t>(code), length, kind_of(code)};
}

Character character_before(std::string_view text, size_t at) {
  for (size_t length = 1; length <= std::min<size_t>(at, U8_MAX_LENGTH); ++length) {
    if (utf8_length(text.substr(at - length)) == length) return character_at(text, at - length);
  }
  return at == 0 ? Character() : Character{U'\uFFFD', 1};
}

std::string fold(std::string_view text, Spacing spacing) {
  if (spacing != Spacing::kNone) return fold_with(text, spacing, kIgnore, kIgnore);
  // A fast path: `forget` folds every value in this way, and most of their bytes are ASCII. With no
  // spaces, no character's folding depends on another's.
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    text.remove_prefix(append_ascii_unspaced(text, out));
    const size_t others = std::ranges::find_if(text, is_ascii) - text.begin();
    if (others > 0) out += fold_with(text.substr(0, others), spacing, kIgnore, kIgnore);
    text.remove_prefix(others);
  }
  return out;
}

Folded::Folded(std::string_view source, Spacing spacing) : source_(source) {
  origins_.reserve(source.size());
  const auto note_origin = [&](size_t origin, const std::string& so_far) {
    while (origins_.size() < so_far.size()) origins_.push_back(origin);
  };
  text_ = fold_with(source, spacing, note_origin, kIgnore);
}

size_t Folded::source_end(size_t end) const {
  size_t at = origins_[end - 1];
  do {
    at += character_at(source_, at).bytes;
  } while (character_at(source_, at).kind == Kind::kAccent);
  return at;
}

uint64_t accent_signature(std::string_view text) {
  uint64_t signature = 0;
  fold_with(text, Spacing::kNone, kIgnore, [&](UChar32 accent, const std::string& before) {
    // Ignore accents that a change of case adds or drops: the dot of İ, and the Greek stress mark.
    const char32_t letter = character_before(before, before.size()).code;
    if ((letter == 'i' && accent == 0x307) || (letter >= U'α' && letter <= U'ω' && accent == 0x301))
      return;
    // A sum, since one letter's accents may come in any order.
    const uint64_t mixed = (before.size() << 32 | accent) * 0x9E3779B97F4A7C15;
    signature += mixed ^ mixed >> 29;
  });
  return signature;
}

size_t visible_length(std::string_view text) {
  size_t length = 0;
  bool follows_space = false;
  for (size_t at = 0; at < text.size();) {
    const Character character = character_at(text, at);
    at += character.bytes;
    if (character.is_attached()) continue;
    const bool is_space = character.kind == Kind::kSpace;
    if (!std::exchange(follows_space, is_space) || !is_space) ++length;
  }
  return length;
}

std::string_view trimmed(std::string_view text) {
  const auto blank_bytes = [](Character character) {
    return character.kind == Kind::kSpace || character.kind == Kind::kInvisible ? character.bytes
                                                                                : 0;
  };
  while (const size_t bytes = blank_bytes(character_at(text, 0))) text.remove_prefix(bytes);
  while (const size_t bytes = blank_bytes(character_before(text, text.size()))) {
    text.remove_suffix(bytes);
  }
  return text;
}

}  // namespace ctxvc::text
