#include "engine/text/tokenizer/splitter.h"

#include <cstdint>
#include <new>

#include "base/error.h"

namespace ctxvc::tokenizer {
namespace {

// Part of the encoding's definition, from OpenAI's tiktoken (MIT). Its \s is spelled out, because
// PCRE2's also matches U+180E.
constexpr std::string_view kPattern =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|\p{N}{1,3})"
    R"(| ?[^\p{White_Space}\p{L}\p{N}]+[\r\n/]*)"
    R"(|\p{White_Space}*[\r\n]+)"
    R"(|\p{White_Space}+(?!\P{White_Space}))"
    R"(|\p{White_Space}+)";

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_line_end(char c) { return c == '\r' || c == '\n'; }
bool is_symbol(char c) {
  return c > ' ' && c <= '~' && !is_upper(c) && !is_lower(c) && !is_digit(c);
}

// A fast path that avoids PCRE2 for ASCII words, numbers and punctuation, which are most pieces.
// Returns the length that the pattern would match, or zero if the pattern must be run.
size_t plain_piece_bytes(std::string_view text) {
  const auto skip = [&](size_t at, auto is_wanted) {
    while (at < text.size() && is_wanted(text[at])) ++at;
    return at;
  };
  // Any other character, such as a letter with an accent, might continue the piece.
  const auto if_ended = [&](size_t at) {
    return at == text.size() || (text[at] >= ' ' && text[at] <= '~' && text[at] != '\'') ||
                   is_line_end(text[at])
               ? at
               : 0;
  };

  if (is_digit(text[0])) {
    text = text.substr(0, 3);
    return if_ended(skip(0, is_digit));
  }
  const size_t space = text[0] == ' ' ? 1 : 0;
  const size_t lead = is_symbol(text[0]) ? 1 : space;
  const size_t word_end = skip(skip(lead, is_upper), is_lower);
  if (word_end > lead) return if_ended(word_end);

  const size_t symbols_end = skip(space, is_symbol);
  if (symbols_end == space || if_ended(symbols_end) == 0) return 0;
  return skip(symbols_end, [](char c) { return is_line_end(c) || c == '/'; });
}

pcre2_code* compile() {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(units_of(kPattern), kPattern.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED,
                    &error, &offset, nullptr);
  if (code == nullptr) {
    fail(ErrorCode::kFailed, "PCRE2 refuses the token pattern (error {}); use 10.40 or later",
         error);
  }
  // Where executable memory is forbidden this fails, and PCRE2 interprets the pattern instead.
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  return code;
}

}  // namespace

SplitPattern::SplitPattern()
    : code_(compile(), pcre2_code_free),
      limits_(pcre2_match_context_create(nullptr), pcre2_match_context_free) {
  if (!limits_) throw std::bad_alloc();
  // The pattern backtracks over a run only once, but a long run could still exceed the default
  // limit.
  pcre2_set_match_limit(limits_.get(), UINT32_MAX);
}

Splitter::Splitter(const SplitPattern& pattern)
    : pattern_(pattern), match_(pcre2_match_data_create(1, nullptr), pcre2_match_data_free) {
  if (!match_) throw std::bad_alloc();
}

size_t Splitter::first_piece_bytes(std::string_view text) {
  if (const size_t size = plain_piece_bytes(text)) return size;
  const int status = pcre2_match(pattern_.code_.get(), units_of(text), text.size(), 0,
                                 PCRE2_NO_UTF_CHECK, match_.get(), pattern_.limits_.get());
  if (status < 0) fail(ErrorCode::kFailed, "can't split text into tokens: PCRE2 error {}", status);
  return pcre2_get_ovector_pointer(match_.get())[1];
}

}  // namespace ctxvc::tokenizer
