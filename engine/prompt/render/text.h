#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "engine/text/redaction/detectors.h"
#include "engine/text/tokenizer/tokenizer.h"

// What is done to stored text on its way into a prompt.
namespace ctxvc::render {

inline constexpr std::string_view kMasked = "[masked]";

// As XML text: on as many lines as it has, on one line, or as ` name="value"`. An attribute with
// no value is left out.
std::string escaped(std::string_view text);
std::string escaped_line(std::string_view text);
std::string attribute(std::string_view name, std::string_view value);

// For text that is not escaped: breaks only the tags that could pass for ours.
std::string defused(std::string text);
// The same for what may be JSON, such as a call's arguments, under its escapes too. JSON stays
// valid.
std::string defused_json(std::string text);

// JSON stays valid.
std::string masked(std::string text, privacy::Detectors detectors);

// The head, a note of what is missing and the tail, in about `tokens_max`. Reads only the ends.
std::string shortened(const tokenizer::Tokenizer& tokenizer, std::string_view text,
                      size_t tokens_max);

// JSON with only the members of these names, and the objects and lists that lead to them. Empty
// if `text` is not JSON or has none.
std::string projected(std::string_view text, std::span<const std::string> names);

// Whether `text` is both long and over `tokens_max`, found without counting all of it.
inline constexpr size_t kCountedWholeBytesMax = size_t{256} << 10;
bool is_far_over(const tokenizer::Tokenizer& tokenizer, std::string_view text, size_t tokens_max);

}  // namespace ctxvc::render
