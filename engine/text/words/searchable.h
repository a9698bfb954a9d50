#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// From stored JSON to the text in which `search` and `recall` look.
namespace ctxvc::search {

// One of these follows each string of a value, so that no phrase runs from one into the next.
inline constexpr char kStringEnd = '\0';
// It ends a string that `search` finds and `recall` passes over: an id, a name, a time, metadata,
// or the model's reasoning.
inline constexpr char kAttributeEnd = '\1';

inline bool is_string_end(char byte) { return byte == kStringEnd || byte == kAttributeEnd; }

// A message's content, tool calls and tool results, without its structural fields or media.
std::string text_of_message(std::string_view message);
std::string text_of_fact(std::string_view key, std::string_view value);

// A fact whose span is `{"recall": ["/title", "/tags/0"]}` is recalled by those parts of its value
// alone, which JSON pointers name. This gives the text of each, or nothing for any other span.
std::optional<std::vector<std::string>> recalled_parts(std::string_view value,
                                                       std::string_view span);

// A message's or a fact's text in two parts, each with its strings on lines of their own.
struct BodyAndAttributes {
  std::string body;
  std::string attributes;
};
BodyAndAttributes split_attributes(std::string_view text);

// Cuts a body into passages of about a paragraph, between sentences where it can, and never inside
// a word. There is always at least one.
std::vector<std::string_view> passages_of(std::string_view body);

// One line of valid UTF-8 from around the offset `at`.
std::string snippet_of(std::string_view text, size_t at);

}  // namespace ctxvc::search
