#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// JSON as bytes. Payloads must come back with the same digits, escapes and key order, and no
// DOM library keeps those, so they are checked here and otherwise left alone.
namespace ctxvc::json {

struct Problem {
  size_t offset;
  std::string reason;
};

// Finds the first place where `text` is not one RFC 8259 value in UTF-8, nested within the limit.
// An unpaired surrogate is accepted, as the grammar accepts it. If `text` is an envelope around
// users' values, `outer_levels` is the envelope's depth, which doesn't count against the limit.
std::optional<Problem> check(std::string_view text, size_t outer_levels = 0);

// Both count from 1; the column counts characters.
struct Place {
  size_t line;
  size_t column;
};
Place locate(std::string_view text, size_t offset);

// Throws kInvalid with the line and column unless `text` is valid. `what` names it to the user.
void require_valid(std::string_view text, std::string_view what, size_t outer_levels = 0);

// Valid JSON without the white space between its tokens.
std::string minify(std::string_view valid);
// Valid JSON with a member or element on each line.
std::string indent(std::string_view valid);

// `text` as a JSON string. Half of a surrogate pair becomes its escape; any other byte that is
// not UTF-8 becomes U+FFFD.
std::string quote(std::string_view text);
void append_quoted(std::string& out, std::string_view text);

// The offset just past the string that opens at `open` in valid JSON.
size_t string_end(std::string_view valid, size_t open);

// Decodes the escape that starts `text` (a surrogate pair counts as one) onto `out`, and returns
// how many bytes it took. Returns 0 and writes nothing if `text` starts with no valid escape.
size_t unescape_one(std::string_view text, std::string& out);

// Valid JSON with some of its strings replaced. `edit` gets each string and key as it is spelled,
// quotes included, and returns the JSON to put in its place, or nothing to leave it.
using StringEdit = std::function<std::optional<std::string>(std::string_view spelled)>;
std::string with_strings(std::string_view valid, const StringEdit& edit);

// Valid JSON with U+FFFD in place of each escape that is half of a surrogate pair.
std::string with_whole_characters(std::string_view valid);

}  // namespace ctxvc::json
