#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ctxvc {

inline constexpr std::string_view kReplacementCharacter = "\uFFFD";
// The marker that replaces forgotten text.
inline constexpr std::string_view kForgotten = "[forgotten]";

// The length of the well-formed UTF-8 character that starts `text`, or 0 if none does.
size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

// Surrogates are encoded like any other code point, so half of a pair survives a round trip.
void append_utf8(std::string& out, char32_t code_point);

// The longest start of `text` that has at most `bytes_max` bytes and splits no character.
std::string_view utf8_prefix(std::string_view text, size_t bytes_max);
// The text, or if it is long, about `end_bytes` from each of its ends, on two lines.
std::string ends_of(std::string_view text, size_t end_bytes);

// Replaces each unpaired surrogate with U+FFFD.
std::string whole_characters(std::string text);

// Removes trailing Unicode white space.
std::string_view trim_end(std::string_view text);
inline bool is_blank(std::string_view text) { return trim_end(text).empty(); }

std::string_view without_bom(std::string_view text);
inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string ascii_lower(std::string_view text);

std::string to_hex(std::string_view bytes);
// Accepts either letter case. Empty if `hex` has an odd length or another character.
std::optional<std::string> from_hex(std::string_view hex);

// A user's text for an error message: in quotes, on one line, cut if long.
std::string in_quotes(std::string_view text);

// Error messages name an operation or a request's member in backticks, such as `dry_run`. This
// replaces each such name with what `spell` returns, so that a program can show its own word for
// it, such as a flag. If `spell` returns an empty string, the name stays as it is.
std::string respelled(std::string_view message,
                      const std::function<std::string(std::string_view name)>& spell);
// "--dry-run" for "dry_run".
std::string as_flag(std::string_view name);

// The candidate of which `word` is most likely a misspelling, if any is close.
std::optional<std::string_view> closest(std::string_view word,
                                        std::span<const std::string_view> candidates);

// The hint for an unknown word: "did you mean 'x'?", or else "use one of: x, y".
std::string suggest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace ctxvc
